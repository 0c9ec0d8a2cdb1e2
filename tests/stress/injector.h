/* Makes one of ESSLA's own allocations fail, on the host or the GPU. It is linked into a copy of the plugin. */
#pragma once
#include <essla.h>
#include <stdbool.h>

/* From now on, every allocation is followed until it is freed. */
ESSLA_API void injector_start(void);
ESSLA_API int  injector_count_live(void);

/* The allocation after so many more fails. A negative count fails none. */
ESSLA_API void injector_fail_after(int allocations);
ESSLA_API bool injector_has_failed(void);

/* Between the host and the GPU. Only a build with CUDA has it. */
ESSLA_API double injector_count_copied_bytes(void);

/* Of the latest failure: a source line, or an offset in the library for addr2line. */
ESSLA_API const char *injector_place(void);
