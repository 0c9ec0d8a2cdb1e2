#include "tool/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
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

/* The status is taken at once and kept, because from zlib 1.3.2 a further read forgets that the data was cut short. */
static void refill(Input *input)
{
  input->next         = 0;
  input->end          = gzread(input->file, input->buffer, sizeof input->buffer);
  input->system_error = errno;
  gzerror(input->file, &input->status);
}

int input_peek(Input *input)
{
  if (input->next >= input->end && input->status == Z_OK) refill(input);
  return input->next < input->end ? input->buffer[input->next] : EOF;
}

int input_take(Input *input)
{
  const int byte = input_peek(input);

  if (byte != EOF) input->next++;
  return byte;
}

bool input_ended_cleanly(Input *input)
{
  switch (input->status) {
  case Z_OK: return true;
  case Z_ERRNO: return input_fail(input, "cannot read the file: %s", strerror(input->system_error));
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
