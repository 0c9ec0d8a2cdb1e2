#include "core/error.h"
#include <stdarg.h>

static _Thread_local char message[512];

void essla_set_error(const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
}

const char *essla_last_error(void)
{
  return message;
}
