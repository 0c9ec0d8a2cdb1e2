/* A file's entries in the order read. The list grows with the data, never with what a header promises. */
#ifndef ESSLA_TOOL_ENTRIES_H
#define ESSLA_TOOL_ENTRIES_H

#include "tool/input.h"

/* The most rows, columns or entries: each, plus one, must fit a 32-bit index. */
enum { MAX_MATRIX_SIZE = INT32_MAX - 1 };

typedef struct {
  int32_t row, column;
  double  real, imaginary;
} Entry;

typedef struct {
  int32_t rows, columns;
  bool    is_complex;
  int64_t count, capacity;
  Entry  *list;
} Entries;

/* Takes the sizes from a header, unless they are past the limits. */
bool entries_set_sizes(Entries *entries, Input *input, int64_t rows, int64_t columns, int64_t promised);

bool entries_append(Entries *entries, Input *input, Entry entry);

/* Sorts the list, and sums repeated entries in the order read. The caller frees the list either way. */
bool entries_to_matrix(Entries *entries, Input *input, FileMatrix *matrix);

#endif
