#include "tool/entries.h"

#include <inttypes.h>
#include <stdlib.h>

/* Even an empty row costs memory, so without a bound a file of two lines could claim all of it. */
enum { MAX_EMPTY_LINES = 1 << 24 };

bool entries_set_sizes(Entries *entries, Input *input, int64_t rows, int64_t columns, int64_t promised)
{
  if (rows < 0 || columns < 0 || promised < 0) return input_fail(input, "a size is negative");
  if (rows > MAX_MATRIX_SIZE || columns > MAX_MATRIX_SIZE || promised > MAX_MATRIX_SIZE)
    return input_fail(input, "%" PRId64 " x %" PRId64 " with %" PRId64 " entries is too large: the limit on each is %d", rows, columns,
                      promised, MAX_MATRIX_SIZE);
  if ((rows > columns ? rows : columns) > 2 * promised + MAX_EMPTY_LINES) /* a mirrored entry fills two rows */
    return input_fail(input, "%" PRId64 " x %" PRId64 " with %" PRId64 " entries has more than the limit of %d empty rows or columns", rows,
                      columns, promised, MAX_EMPTY_LINES);
  entries->rows    = (int32_t)rows;
  entries->columns = (int32_t)columns;
  return true;
}

bool entries_append(Entries *entries, Input *input, Entry entry)
{
  if (entries->count == MAX_MATRIX_SIZE) return input_fail(input, "the matrix has more than the limit of %d entries", MAX_MATRIX_SIZE);
  if (entries->count == entries->capacity) {
    const int64_t capacity = 2 * entries->capacity + 1024;
    Entry        *list     = realloc(entries->list, capacity * sizeof *list);

    if (!list) return input_fail(input, "out of memory after %" PRId64 " entries", entries->count);
    entries->list     = list;
    entries->capacity = capacity;
  }
  entries->list[entries->count++] = entry;
  return true;
}

typedef enum { BY_ROW, BY_COLUMN } SortKey;

static int32_t key_of(const Entry *entry, SortKey key)
{
  return key == BY_ROW ? entry->row : entry->column;
}

/* A counting sort, which is stable. */
static bool sort_entries(Entries *entries, SortKey key)
{
  const size_t keys   = key == BY_ROW ? entries->rows : entries->columns;
  int32_t     *next   = calloc(keys + 1, sizeof *next);
  Entry       *sorted = calloc(entries->count + 1, sizeof *sorted);

  if (!next || !sorted) {
    free(next);
    free(sorted);
    return false;
  }
  for (int64_t k = 0; k < entries->count; k++) next[key_of(&entries->list[k], key) + 1]++;
  for (size_t i = 0; i < keys; i++) next[i + 1] += next[i];
  for (int64_t k = 0; k < entries->count; k++) sorted[next[key_of(&entries->list[k], key)]++] = entries->list[k];
  free(next);
  free(entries->list);
  entries->list     = sorted;
  entries->capacity = entries->count;
  return true;
}

static void sum_repeats(Entries *entries)
{
  int64_t kept = 0;

  for (int64_t k = 0; k < entries->count; k++) {
    const Entry entry = entries->list[k];
    Entry      *last  = kept ? &entries->list[kept - 1] : NULL;

    if (last && last->row == entry.row && last->column == entry.column) {
      last->real += entry.real;
      last->imaginary += entry.imaginary;
    } else entries->list[kept++] = entry;
  }
  entries->count = kept;
}

static bool compress_rows(const Entries *entries, FileMatrix *matrix)
{
  const size_t room = entries->count + 1; /* never 0, so that NULL means failure */

  *matrix = (FileMatrix){.rows         = entries->rows,
                         .columns      = entries->columns,
                         .row_start    = calloc((size_t)entries->rows + 1, sizeof(int32_t)),
                         .column_index = malloc(room * sizeof(int32_t)),
                         .values       = malloc(room * sizeof(double)),
                         .imaginary    = entries->is_complex ? malloc(room * sizeof(double)) : NULL};
  if (!matrix->row_start || !matrix->column_index || !matrix->values || (entries->is_complex && !matrix->imaginary)) {
    file_matrix_free(matrix);
    return false;
  }
  for (int64_t k = 0; k < entries->count; k++) {
    matrix->row_start[entries->list[k].row + 1]++;
    matrix->column_index[k] = entries->list[k].column;
    matrix->values[k]       = entries->list[k].real;
    if (matrix->imaginary) matrix->imaginary[k] = entries->list[k].imaginary;
  }
  for (int32_t row = 0; row < matrix->rows; row++) matrix->row_start[row + 1] += matrix->row_start[row];
  return true;
}

bool entries_to_matrix(Entries *entries, Input *input, FileMatrix *matrix)
{
  if (!sort_entries(entries, BY_COLUMN) || !sort_entries(entries, BY_ROW)) return input_fail(input, "out of memory");
  sum_repeats(entries);
  return compress_rows(entries, matrix) || input_fail(input, "out of memory");
}

void file_matrix_free(FileMatrix *matrix)
{
  free(matrix->row_start);
  free(matrix->column_index);
  free(matrix->values);
  free(matrix->imaginary);
  *matrix = (FileMatrix){0};
}
