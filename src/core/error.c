#include "core/error.h"
#include <errno.h>
#include <stdarg.h>
#include <string.h>

static _Thread_local char message[512];

void essla_set_error(const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
}

EsslaStatus essla_finish_writing(FILE *output, const char *what)
{
  if (fflush(output) == 0 && !ferror(output)) return ESSLA_OK;
  const int cause = errno;
  return FAILURE(cause == ENOMEM ? ESSLA_ERROR_MEMORY : ESSLA_ERROR_ARGUMENT, "cannot write %s: %s", what, strerror(cause));
}

const char *essla_last_error(void)
{
  return message;
}
