#include "core/names.h"
#include <stddef.h>

const char *const essla_device_names[]    = {"cpu", "cuda", NULL};
const char *const essla_scalar_names[]    = {"fp64", "fp32", "bfloat16", "complex", NULL};
const char *const essla_reorder_names[]   = {"auto", "always", "never", NULL};
const char *const essla_pack_names[]      = {"auto", "always", "never", NULL};
const char *const essla_isa_names[]       = {"auto", "baseline", "avx2", "avx512", NULL};
const char *const essla_kernel_names[]    = {"auto", "diagonal", "block", "sliced", "balanced", "dense", NULL};
const char *const essla_precision_names[] = {"exact", "adaptive", "single", "magnitude", NULL};
const char *const essla_format_names[]    = {"auto", "csr", "coo", "ell", "csc", NULL};
