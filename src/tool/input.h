/* A file being read, plain or gzip, and the place to blame when it is wrong. */
#ifndef ESSLA_TOOL_INPUT_H
#define ESSLA_TOOL_INPUT_H

#include "tool/matrix_file.h"

#include <stdio.h>
#include <zlib.h>

typedef struct {
  gzFile        file;
  const char   *path;
  int64_t       line; /* from 1; 0 where lines mean nothing */
  FileError    *error;
  int           status, system_error; /* zlib's and errno's, from the latest read */
  int           next, end;
  unsigned char buffer[1 << 15];
} Input;

bool input_open(Input *input, const char *path, FileError *error);
void input_close(Input *input);

/* The next byte, or EOF. */
int input_peek(Input *input);
int input_take(Input *input);

/* After EOF: true at the file's proper end, a failure otherwise. */
bool input_ended_cleanly(Input *input);

void input_report(Input *input, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records the cause and yields false. */
#define input_fail(...) (input_report(__VA_ARGS__), false)

#endif
