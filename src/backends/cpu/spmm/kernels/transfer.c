/* Moving dense rows between the caller's layout and the kernels', by transposing squares in registers. */
#include "backends/cpu/spmm/kernels/strip.h"

/* Each round interleaves the first half of the vectors with the second. */
INLINE void transpose(Reals *square)
{
  UNROLLED_FOR (int round = 0; round < __builtin_ctz(REALS); round++) {
    Reals zipped[REALS];
    UNROLLED_FOR (int v = 0; v < REALS; v++) zipped[v] = reals_zip(v % 2, square[v / 2], square[v / 2 + REALS / 2]);
    UNROLLED_FOR (int v = 0; v < REALS; v++) square[v] = zipped[v];
  }
}

/* Reads `count` vectors of `length` lanes, and writes `length` vectors of `count`. */
INLINE void transpose_square(const char *from, int64_t from_stride, int count, int length, char *to, int64_t to_stride, bool stream)
{
  Reals square[REALS];
  UNROLLED_FOR (int v = 0; v < REALS; v++) {
    if (v >= count) square[v] = (Reals){0};
    else square[v] = length == REALS ? reals_load(from + v * from_stride) : reals_load_part(part_of(length), from + v * from_stride);
  }
  transpose(square);
  UNROLLED_FOR (int v = 0; v < REALS; v++) {
    if (v >= length) continue;
    if (count < REALS) reals_store_part(part_of(count), to + v * to_stride, square[v]);
    else if (stream) reals_stream(to + v * to_stride, square[v]);
    else reals_store(to + v * to_stride, square[v]);
  }
}

static void transpose_edge(const char *from, int64_t from_stride, int count, int length, char *to, int64_t to_stride)
{
  transpose_square(from, from_stride, count, length, to, to_stride, false);
}

void TYPED_NAME(repack)(const Dense *from, Range rows, int columns, const Output *to)
{
  const int64_t from_stride = from->column_stride * REAL_BYTES, to_stride = to->row_stride;
  const bool    stream = to->write == WRITE_STREAM;
  for (int64_t first = rows.begin; first < rows.end; first += BATCH_ROWS)
    for (int64_t column = 0, end = SMALLER(first + BATCH_ROWS, rows.end); column < columns; column += REALS) {
      const int   count  = (int)SMALLER(columns - column, REALS);
      const char *source = (const char *)from->values + column * from_stride + first * REAL_BYTES;
      char       *target = to->values + (first - rows.begin) * to_stride + column * REAL_BYTES;
      for (int64_t row = first; row < end; row += REALS, source += VECTOR_BYTES, target += REALS * to_stride) {
        for (int c = 0; c < count; c++) prefetch(source + c * from_stride, (int64_t)BATCH_ROWS / 2 * REAL_BYTES);
        if (count == REALS && row + REALS <= end) transpose_square(source, from_stride, REALS, REALS, target, to_stride, stream);
        else transpose_edge(source, from_stride, count, (int)SMALLER(end - row, REALS), target, to_stride);
      }
    }
}

INLINE void copy_plain(const Real *from, int64_t count, Real *to, bool add)
{
  int64_t i = 0;
  for (; i + REALS <= count; i += REALS) reals_store(to + i, add ? reals_load(to + i) + reals_load(from + i) : reals_load(from + i));
  if (i == count) return;
  const Part  part = part_of((int)(count - i));
  const Reals last = reals_load_part(part, from + i);
  reals_store_part(part, to + i, add ? reals_load_part(part, to + i) + last : last);
}

/* Only whole cache lines are streamed. */
INLINE void copy_span(const Real *from, int64_t count, Real *to, Write write)
{
  enum { LINE = LINE_BYTES / REAL_BYTES };
  int64_t done = 0;
  if (write == WRITE_STREAM) {
    done = SMALLER((int64_t)(-(uintptr_t)to % LINE_BYTES / REAL_BYTES), count);
    copy_plain(from, done, to, false);
    for (; done + LINE <= count; done += LINE)
      UNROLLED_FOR (int64_t i = 0; i < LINE; i += REALS) reals_stream(to + done + i, reals_load(from + done + i));
  }
  copy_plain(from + done, count - done, to + done, write == WRITE_ADD);
}

static void scatter(const char *sums, int64_t stride, int rows, int columns, Output y)
{
  for (int c = 0; c < columns; c++)
    for (int r = 0; r < rows; r++) {
      const Real sum = ((const Real *)(sums + r * stride))[c];
      Real      *to  = (Real *)(output_row(&y, r) + c * y.column_stride);
      *to            = y.write == WRITE_ADD ? *to + sum : sum;
    }
}

void TYPED_NAME(deliver_column)(const Real *sums, int count, const Output *y)
{
  if (y->row_stride == REAL_BYTES) copy_span(sums, count, (Real *)y->values, y->write);
  else scatter((const char *)sums, REAL_BYTES, count, 1, *y);
}

static void deliver_transposed(const char *sums, int64_t stride, int rows, int columns, Output y)
{
  _Alignas(LINE_BYTES) Real turned[REALS][BATCH_ROWS + REALS]; /* the extra vector spreads them over the cache's sets */
  for (int64_t first = 0; first < rows; first += BATCH_ROWS)
    for (int64_t column = 0, height = SMALLER(rows - first, BATCH_ROWS); column < columns; column += REALS) {
      const int   length = (int)SMALLER(columns - column, REALS);
      const char *source = sums + first * stride + column * REAL_BYTES;
      for (int64_t r = 0; r < height; r += REALS, source += REALS * stride) {
        char *target = (char *)&turned[0][r];
        if (length == REALS && r + REALS <= height) transpose_square(source, stride, REALS, REALS, target, sizeof *turned, false);
        else transpose_edge(source, stride, (int)SMALLER(height - r, REALS), length, target, sizeof *turned);
      }
      for (int c = 0; c < length; c++) copy_span(turned[c], height, (Real *)(y.values + (column + c) * y.column_stride) + first, y.write);
    }
}

void TYPED_NAME(deliver)(const void *sums, int64_t stride, int rows, int columns, const Output *y)
{
  const bool gapless = !y->row && stride == y->row_stride && stride == (int64_t)columns * REAL_BYTES;
  if (y->column_stride != REAL_BYTES) {
    if (y->row || rows < REALS) scatter(sums, stride, rows, columns, *y);
    else deliver_transposed(sums, stride, rows, columns, *y);
  } else if (gapless) copy_span(sums, (int64_t)rows * columns, (Real *)y->values, y->write);
  else
    for (int r = 0; r < rows; r++) copy_span((const Real *)((const char *)sums + r * stride), columns, (Real *)output_row(y, r), y->write);
}
