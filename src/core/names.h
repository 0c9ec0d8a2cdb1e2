/* What users call the values of each enumeration, in its order. Each list ends with NULL. */
#pragma once

extern const char *const essla_device_names[];
extern const char *const essla_scalar_names[];
extern const char *const essla_pack_names[];
extern const char *const essla_reorder_names[];
extern const char *const essla_isa_names[];
extern const char *const essla_kernel_names[];
extern const char *const essla_precision_names[];
extern const char *const essla_format_names[];
