#include "tool/matrix_market.h"

#include "tool/entries.h"
#include "tool/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { COORDINATE, ARRAY } Format;
typedef enum { REAL, INTEGER, COMPLEX, PATTERN } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;

static const char *const objects[]    = {"matrix", NULL};
static const char *const formats[]    = {"coordinate", "array", NULL};
static const char *const fields[]     = {"real", "integer", "complex", "pattern", NULL};
static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

static const int values_per_entry[] = {[REAL] = 1, [INTEGER] = 1, [COMPLEX] = 2, [PATTERN] = 0};

typedef struct {
  Input    input;
  Format   format;
  Field    field;
  Symmetry symmetry;
  int64_t  promised;
  int32_t  array_row, array_column; /* where an array's next value belongs */
  bool     has_lower, has_upper;
  Entries  entries;
} Reader;

static bool choose(Input *input, const char *word, const char *const *choices, const char *expected, int *choice)
{
  for (*choice = 0; choices[*choice]; ++*choice)
    if (!strcasecmp(word, choices[*choice])) return true;
  return input_fail(input, "the banner has '%.40s' where it needs %s", word, expected);
}

static bool read_banner(Reader *reader)
{
  Input *input = &reader->input;
  Words  line;
  int    object, format, field, symmetry;

  if (!words_read(input, KEEP_COMMENTS, &line)) return false;
  if (!line.count) return input_fail(input, "the file is empty");
  if (strcasecmp(line.word[0], "%%MatrixMarket") != 0 || line.count != 5)
    return input_fail(input, "a Matrix Market file starts with a banner such as '%%%%MatrixMarket matrix coordinate real general'");
  if (!choose(input, line.word[1], objects, "matrix", &object) || !choose(input, line.word[2], formats, "coordinate or array", &format) ||
      !choose(input, line.word[3], fields, "real, integer, complex or pattern", &field) ||
      !choose(input, line.word[4], symmetries, "general, symmetric, skew-symmetric or hermitian", &symmetry))
    return false;
  if (field == PATTERN && (format == ARRAY || symmetry == SKEW_SYMMETRIC))
    return input_fail(input, "a pattern can be neither an array nor skew-symmetric");
  reader->format             = format;
  reader->field              = field;
  reader->symmetry           = symmetry;
  reader->entries.is_complex = field == COMPLEX;
  return true;
}

/* An array lists each column from this row down. */
static int32_t first_array_row(Symmetry symmetry, int32_t column)
{
  if (symmetry == GENERAL) return 0;
  return symmetry == SKEW_SYMMETRIC ? column + 1 : column;
}

static int64_t array_length(Symmetry symmetry, int64_t rows, int64_t columns)
{
  if (symmetry == GENERAL) return rows * columns;
  return rows * (symmetry == SKEW_SYMMETRIC ? rows - 1 : rows + 1) / 2;
}

static bool read_sizes(Reader *reader)
{
  Input    *input    = &reader->input;
  const int expected = reader->format == COORDINATE ? 3 : 2;
  int64_t   size[3]  = {0};
  Words     line;

  if (!words_read(input, DROP_COMMENTS, &line)) return false;
  if (!line.count) return input_fail(input, "the file ends before its size line");
  if (line.count != expected)
    return input_fail(input, "the size line needs %s, with blanks between",
                      expected == 3 ? "rows, columns and entries" : "rows and columns");
  for (int i = 0; i < expected; i++)
    if (!word_to_integer(input, line.word[i], &size[i])) return false;
  if (reader->symmetry != GENERAL && size[0] != size[1])
    return input_fail(input, "a %s matrix must be square, not %" PRId64 " x %" PRId64, symmetries[reader->symmetry], size[0], size[1]);

  const bool product_fits = (uint64_t)size[0] <= MAX_MATRIX_SIZE && (uint64_t)size[1] <= MAX_MATRIX_SIZE;
  reader->promised        = reader->format == ARRAY && product_fits ? array_length(reader->symmetry, size[0], size[1]) : size[2];
  reader->array_row       = first_array_row(reader->symmetry, 0);
  return entries_set_sizes(&reader->entries, input, size[0], size[1], reader->promised);
}

static bool parse_index(Input *input, const char *word, const char *kind, int32_t limit, int32_t *index)
{
  int64_t number;

  if (!word_to_integer(input, word, &number)) return false;
  if (number < 1 || number > limit) return input_fail(input, "%s %" PRId64 " is outside the range 1 to %" PRId32, kind, number, limit);
  *index = (int32_t)(number - 1);
  return true;
}

static bool parse_position(Reader *reader, const Words *line, Entry *entry)
{
  if (reader->format == COORDINATE)
    return parse_index(&reader->input, line->word[0], "row", reader->entries.rows, &entry->row) &&
           parse_index(&reader->input, line->word[1], "column", reader->entries.columns, &entry->column);
  entry->row    = reader->array_row++;
  entry->column = reader->array_column;
  if (reader->array_row == reader->entries.rows) reader->array_row = first_array_row(reader->symmetry, ++reader->array_column);
  return true;
}

static bool parse_entry(Reader *reader, const Words *line, Entry *entry)
{
  Input    *input   = &reader->input;
  const int indices = reader->format == COORDINATE ? 2 : 0, values = values_per_entry[reader->field];

  if (line->count != indices + values)
    return input_fail(input, "found %d words, but an entry of a %s %s file has %d, with blanks between", line->count,
                      formats[reader->format], fields[reader->field], indices + values);
  *entry = (Entry){.real = 1};
  if (!parse_position(reader, line, entry)) return false;
  if (values > 0 && !word_to_real(input, line->word[indices], &entry->real)) return false;
  if (values > 1 && !word_to_real(input, line->word[indices + 1], &entry->imaginary)) return false;
  if (reader->field == INTEGER && entry->real != floor(entry->real))
    return input_fail(input, "'%.40s' is not a whole number, though the banner says integer", line->word[indices]);
  return true;
}

/* Either triangle may be the one listed. Both would be doubled by mirroring, so that is refused. */
static bool append_mirror(Reader *reader, Entry entry)
{
  const Symmetry symmetry = reader->symmetry;

  if (entry.row == entry.column) {
    const bool is_zero = entry.real == 0 && entry.imaginary == 0;
    return symmetry != SKEW_SYMMETRIC || is_zero || input_fail(&reader->input, "a skew-symmetric matrix has only zeros on its diagonal");
  }
  reader->has_lower |= entry.row > entry.column;
  reader->has_upper |= entry.row < entry.column;
  if (reader->has_lower && reader->has_upper)
    return input_fail(&reader->input,
                      "a %s file lists one triangle, and this one has entries in both; if it lists them all, call it general",
                      symmetries[symmetry]);
  return entries_append(&reader->entries, &reader->input,
                        (Entry){.row       = entry.column,
                                .column    = entry.row,
                                .real      = symmetry == SKEW_SYMMETRIC ? -entry.real : entry.real,
                                .imaginary = symmetry == SYMMETRIC ? entry.imaginary : -entry.imaginary});
}

static bool read_entries(Reader *reader)
{
  Input *input = &reader->input;
  Words  line;
  Entry  entry;

  for (int64_t done = 0; done < reader->promised; done++) {
    if (!words_read(input, DROP_COMMENTS, &line)) return false;
    if (!line.count)
      return input_fail(input, "the file ends after %" PRId64 " of the %" PRId64 " entries that its size line promises", done,
                        reader->promised);
    if (!parse_entry(reader, &line, &entry) || !entries_append(&reader->entries, input, entry)) return false;
    if (reader->symmetry != GENERAL && !append_mirror(reader, entry)) return false;
  }
  if (!words_read(input, DROP_COMMENTS, &line)) return false;
  return !line.count || input_fail(input, "the file goes on past the %" PRId64 " entries that its size line promises", reader->promised);
}

/* An array stores every position, and a skew-symmetric one leaves its diagonal unlisted. */
static bool append_implied_diagonal(Reader *reader)
{
  if (reader->format != ARRAY || reader->symmetry != SKEW_SYMMETRIC) return true;
  for (int32_t i = 0; i < reader->entries.rows; i++)
    if (!entries_append(&reader->entries, &reader->input, (Entry){.row = i, .column = i})) return false;
  return true;
}

bool matrix_market_read(const char *path, FileMatrix *matrix, FileError *error)
{
  Reader reader = {0};

  *matrix = (FileMatrix){0};
  if (!input_open(&reader.input, path, error)) return false;
  const bool succeeded = read_banner(&reader) && read_sizes(&reader) && read_entries(&reader) && append_implied_diagonal(&reader) &&
                         entries_to_matrix(&reader.entries, &reader.input, matrix);
  free(reader.entries.list);
  input_close(&reader.input);
  return succeeded;
}
