#include "tool/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool input_open(Input *input, const char *path, FileError *error)
{
  *input = (Input){.file = gzopen(path, "rb"), .path = path, .error = error};
  return input->file || input_fail(input, "cannot open the file: %s", strerror(errno));
}

void input_close(Input *input)
{
  gzclose(input->file);
}

bool input_ended_cleanly(Input *input)
{
  int status;

  gzerror(input->file, &status);
  switch (status) {
  case Z_OK: return true;
  case Z_ERRNO: return input_fail(input, "cannot read the file: %s", strerror(errno));
  case Z_MEM_ERROR: return input_fail(input, "out of memory");
  case Z_BUF_ERROR: return input_fail(input, "the gzip data is cut short");
  default: return input_fail(input, "the gzip data is damaged");
  }
}

void input_report(Input *input, const char *format, ...)
{
  char    line[24] = "", cause[256];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  if (input->line) snprintf(line, sizeof line, ":%" PRId64, input->line);
  snprintf(input->error->message, sizeof input->error->message, "%.700s%s: %s", input->path, line, cause);
}
