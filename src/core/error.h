#pragma once
#include <essla.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets the text of essla_last_error(). */
__attribute__((format(printf, 1, 2))) void essla_set_error(const char *format, ...);

/* Flushes the stream, and fails if any write to it has. */
EsslaStatus essla_finish_writing(FILE *output, const char *what);

#ifdef __cplusplus
}
#endif

#define FAILURE(status, ...) (essla_set_error(__VA_ARGS__), (status))

#define TRY(call)                                                                                                                          \
  do {                                                                                                                                     \
    const EsslaStatus try_status = (call);                                                                                                 \
    if (try_status != ESSLA_OK) return try_status;                                                                                         \
  } while (0)

#define REQUIRE(condition, ...)                                                                                                            \
  do {                                                                                                                                     \
    if (!(condition)) return FAILURE(ESSLA_ERROR_ARGUMENT, __VA_ARGS__);                                                                   \
  } while (0)

#define REQUIRE_POINTER(pointer) REQUIRE(pointer, "%s: `" #pointer "` is NULL", __func__)

#define REQUIRE_ENUM(value, last) REQUIRE((unsigned)(value) <= (last), "%s: %d is not a valid `" #value "`", __func__, (int)(value))
