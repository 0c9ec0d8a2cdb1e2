/* MatLoad() trusts a file's sizes and indices, and on several ranks a short file fails on only one. This reader checks everything.

   The layout, all big-endian: class number, rows, columns, entries, each row's length, every column index, every value. An integer has 4
   or 8 bytes, as the class number shows. A value is one double or two. */
#include "tool/petsc_binary.h"

#include "tool/entries.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_CLASS = 1211211, MATRIX_CLASS = 1211216, LAST_CLASS = 1211299, DENSE_LAYOUT = -1 };

static bool is_class(int64_t number)
{
  return number >= FIRST_CLASS && number <= LAST_CLASS;
}

static bool read_big_endian(Input *input, int bytes, uint64_t *bits)
{
  for (*bits = 0; bytes > 0; bytes--) {
    const int byte = input_take(input);

    if (byte == EOF) return input_ended_cleanly(input) && input_fail(input, "the file ends before the data that its header promises");
    *bits = *bits << 8 | byte;
  }
  return true;
}

static bool read_integer(Input *input, int bytes, int64_t *integer)
{
  uint64_t bits;

  if (!read_big_endian(input, bytes, &bits)) return false;
  *integer = bytes == sizeof(int32_t) ? (int32_t)bits : (int64_t)bits;
  return true;
}

/* Also finds the size of the file's integers. */
static bool read_class(Input *input, int *bytes, int64_t *class_id)
{
  if (!read_integer(input, sizeof(int32_t), class_id)) return false;
  *bytes = *class_id ? sizeof(int32_t) : sizeof(int64_t);
  return *class_id || read_integer(input, sizeof(int32_t), class_id);
}

static bool read_real(Input *input, double *real)
{
  uint64_t bits;

  if (!read_big_endian(input, sizeof *real, &bits)) return false;
  memcpy(real, &bits, sizeof bits);
  return true;
}

bool petsc_binary_recognise(const char *path)
{
  struct stat status;
  FileError   ignored;
  Input       input;
  int64_t     class_id = 0;
  int         bytes;

  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false; /* a look would consume a pipe */
  if (!input_open(&input, path, &ignored)) return false;
  read_class(&input, &bytes, &class_id);
  input_close(&input);
  return is_class(class_id);
}

static bool read_header(Input *input, Entries *entries, int *bytes, int64_t *promised)
{
  int64_t class_id, rows, columns;

  if (!read_class(input, bytes, &class_id)) return false;
  if (class_id != MATRIX_CLASS) return input_fail(input, "the first object in this PETSc binary file is not a matrix");
  if (!read_integer(input, *bytes, &rows) || !read_integer(input, *bytes, &columns) || !read_integer(input, *bytes, promised)) return false;
  if (*promised == DENSE_LAYOUT) return input_fail(input, "the matrix is in PETSc's native dense layout; save it in the default one");
  return entries_set_sizes(entries, input, rows, columns, *promised);
}

/* Leaves each row's length in the column of one entry, so that memory grows only as the file is read. */
static bool read_row_lengths(Input *input, int bytes, int32_t rows, int64_t promised, Entries *lengths)
{
  int64_t total = 0, length;

  for (int32_t row = 0; row < rows; row++) {
    if (!read_integer(input, bytes, &length)) return false;
    if (length < 0 || length > MAX_MATRIX_SIZE) return input_fail(input, "row %" PRId32 " has a length of %" PRId64, row, length);
    if (!entries_append(lengths, input, (Entry){.row = row, .column = (int32_t)length})) return false;
    total += length;
  }
  return total == promised || input_fail(input, "the rows hold %" PRId64 " entries, but the header promises %" PRId64, total, promised);
}

static bool read_row(Input *input, int bytes, int32_t row, int32_t length, Entries *entries)
{
  for (int64_t k = 0, column; k < length; k++) {
    if (!read_integer(input, bytes, &column)) return false;
    if (column < 0 || column >= entries->columns)
      return input_fail(input, "row %" PRId32 " has column %" PRId64 ", outside the range 0 to %" PRId32, row, column,
                        entries->columns - 1);
    if (!entries_append(entries, input, (Entry){.row = row, .column = (int32_t)column})) return false;
  }
  return true;
}

static bool read_pattern(Input *input, int bytes, int64_t promised, Entries *entries)
{
  Entries lengths   = {0};
  bool    succeeded = read_row_lengths(input, bytes, entries->rows, promised, &lengths);

  for (int32_t row = 0; succeeded && row < lengths.count; row++) succeeded = read_row(input, bytes, row, lengths.list[row].column, entries);
  free(lengths.list);
  return succeeded;
}

/* Values are followed by the end of the file, or by another object. Otherwise `next` is one more double. */
static bool read_past_values(Input *input, int bytes, bool *ended, double *next)
{
  uint64_t bits;

  *ended = input_peek(input) == EOF;
  if (*ended) return input_ended_cleanly(input);
  if (!read_real(input, next)) return false;
  memcpy(&bits, next, sizeof bits);
  *ended = is_class((int64_t)(bits >> (sizeof bits - bytes) * CHAR_BIT));
  return true;
}

/* The header does not name the scalar type, so complex values show only by going on for twice as long. */
static bool read_values(Input *input, int bytes, Entries *entries)
{
  Entry        *list  = entries->list;
  const int64_t count = entries->count;
  bool          ended;
  double        next;

  for (int64_t k = 0; k < count; k++)
    if (!read_real(input, &list[k].real)) return false;
  if (!read_past_values(input, bytes, &ended, &next)) return false;
  if (!ended && count > 0) {
    double *parts = malloc(2 * (size_t)count * sizeof *parts);
    bool    whole = parts || input_fail(input, "out of memory");

    for (int64_t k = 0; whole && k <= count; k++) parts[k] = k < count ? list[k].real : next;
    for (int64_t k = count + 1; whole && k < 2 * count; k++) whole = read_real(input, &parts[k]);
    for (int64_t k = 0; whole && k < count; k++) list[k] = (Entry){list[k].row, list[k].column, parts[2 * k], parts[2 * k + 1]};
    free(parts);
    entries->is_complex = true;
    if (!whole || !read_past_values(input, bytes, &ended, &next)) return false;
  }
  return ended || input_fail(input, "more data follows the values, which should be real or complex, in double precision");
}

bool petsc_binary_read(const char *path, FileMatrix *matrix, FileError *error)
{
  Input   input;
  Entries entries = {0};
  int64_t promised;
  int     bytes;

  *matrix = (FileMatrix){0};
  if (!input_open(&input, path, error)) return false;
  const bool succeeded = read_header(&input, &entries, &bytes, &promised) && read_pattern(&input, bytes, promised, &entries) &&
                         read_values(&input, bytes, &entries) && entries_to_matrix(&entries, &input, matrix);
  free(entries.list);
  input_close(&input);
  return succeeded;
}
