/* MatLoad() trusts a file's sizes and indices, and on several ranks a short file fails on only one. This reader checks everything.

   The layout, all big-endian: class number, rows, columns, entries, each row's length, every column index, every value. */
#include "tool/petsc_binary.h"

#include "tool/entries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_CLASS = 1211211, MATRIX_CLASS = 1211216, LAST_CLASS = 1211299, DENSE_LAYOUT = -1 };

static bool is_class(int32_t number)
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

static bool read_integer(Input *input, int32_t *integer)
{
  uint64_t bits;

  if (!read_big_endian(input, sizeof *integer, &bits)) return false;
  *integer = (int32_t)bits;
  return true;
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
  int32_t     class_id = 0;

  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false; /* a look would consume a pipe */
  if (!input_open(&input, path, &ignored)) return false;
  if (read_integer(&input, &class_id) && class_id == 0) read_integer(&input, &class_id); /* the low half of a 64-bit number */
  input_close(&input);
  return is_class(class_id);
}

static bool read_header(Input *input, Entries *entries, int32_t *promised)
{
  int32_t class_id, rows, columns;

  if (!read_integer(input, &class_id)) return false;
  if (class_id == 0) return input_fail(input, "the file comes from a PETSc with 64-bit indices; only 32-bit ones are supported");
  if (class_id != MATRIX_CLASS) return input_fail(input, "the first object in this PETSc binary file is not a matrix");
  if (!read_integer(input, &rows) || !read_integer(input, &columns) || !read_integer(input, promised)) return false;
  if (*promised == DENSE_LAYOUT) return input_fail(input, "the matrix is in PETSc's native dense layout; save it in the default one");
  return entries_set_sizes(entries, input, rows, columns, *promised);
}

/* Leaves each row's length in the column of one entry, so that memory grows only as the file is read. */
static bool read_row_lengths(Input *input, int32_t rows, int32_t promised, Entries *lengths)
{
  int64_t total = 0;

  for (int32_t row = 0, length; row < rows; row++) {
    if (!read_integer(input, &length)) return false;
    if (length < 0) return input_fail(input, "row %" PRId32 " has a negative length", row);
    if (!entries_append(lengths, input, (Entry){.row = row, .column = length})) return false;
    total += length;
  }
  return total == promised || input_fail(input, "the rows hold %" PRId64 " entries, but the header promises %" PRId32, total, promised);
}

static bool read_row(Input *input, int32_t row, int32_t length, Entries *entries)
{
  for (int32_t k = 0, column; k < length; k++) {
    if (!read_integer(input, &column)) return false;
    if (column < 0 || column >= entries->columns)
      return input_fail(input, "row %" PRId32 " has column %" PRId32 ", outside the range 0 to %" PRId32, row, column,
                        entries->columns - 1);
    if (!entries_append(entries, input, (Entry){.row = row, .column = column})) return false;
  }
  return true;
}

static bool read_pattern(Input *input, int32_t promised, Entries *entries)
{
  Entries lengths   = {0};
  bool    succeeded = read_row_lengths(input, entries->rows, promised, &lengths);

  for (int32_t row = 0; succeeded && row < lengths.count; row++) succeeded = read_row(input, row, lengths.list[row].column, entries);
  free(lengths.list);
  return succeeded;
}

/* The header does not name the scalar type. Real values are followed by the end of the file or by another object. */
static bool read_values(Input *input, Entries *entries)
{
  int32_t next;

  for (int64_t k = 0; k < entries->count; k++)
    if (!read_real(input, &entries->list[k].real)) return false;
  if (input_peek(input) == EOF) return input_ended_cleanly(input);
  return (read_integer(input, &next) && is_class(next)) ||
         input_fail(input, "more data follows the real values; a file from a complex PETSc is not supported");
}

bool petsc_binary_read(const char *path, FileMatrix *matrix, FileError *error)
{
  Input   input;
  Entries entries = {0};
  int32_t promised;

  *matrix = (FileMatrix){0};
  if (!input_open(&input, path, error)) return false;
  const bool succeeded = read_header(&input, &entries, &promised) && read_pattern(&input, promised, &entries) &&
                         read_values(&input, &entries) && entries_to_matrix(&entries, &input, matrix);
  free(entries.list);
  input_close(&input);
  return succeeded;
}
