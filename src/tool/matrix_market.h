#ifndef ESSLA_TOOL_MATRIX_MARKET_H
#define ESSLA_TOOL_MATRIX_MARKET_H

#include "tool/matrix_file.h"

/* Reads a Matrix Market file, plain or gzip. On failure it fills the error and leaves nothing to free. */
bool matrix_market_read(const char *path, FileMatrix *matrix, FileError *error);

#endif
