/* A strip times a matrix, pattern and values in one pass. Each term marks its column, and the marks then give the columns in order. */
#include "backends/cpu/multigrid/kernels.h"
#include "backends/cpu/spgemm/kernels/batch.h"
#include "backends/cpu/spgemm/kernels/bits.h"

INLINE int64_t mark(const Accumulator *accumulator, int32_t column)
{
  const uint64_t place      = (uint64_t)(column - accumulator->first);
  accumulator->marks[place] = accumulator->line_marks[place / LINE_BYTES] = UINT8_MAX;
  return (int64_t)place;
}

INLINE void add_terms(const Accumulator *accumulator, int64_t count, const int32_t *column, double scale, const double *value)
{
  for (int64_t j = 0; j < count; j++) {
    const double term = scale * value[j];
    accumulator->sums[mark(accumulator, column[j])] += term;
  }
}

/* Returns their terms. Nothing here waits for a list, so many are under way at once. */
INLINE int64_t fetch_lists(const Strip *strip, const Csr *matrix)
{
  int64_t terms = 0;
  for (int32_t k = 0; k < strip->length; k++) {
    const Range list = entries_in_row(matrix, strip->column[k]);
    prefetch_lines(matrix->column + list.begin, 1);
    prefetch_lines(matrix->value + list.begin, 1);
    if (!has_tiny_rows(matrix)) {
      prefetch(matrix->column + list.begin, LINE_BYTES);
      prefetch_lines(matrix->value + list.begin + DOUBLES_IN_LINE, 2);
    }
    terms += list.end - list.begin;
  }
  return terms;
}

INLINE void add_one_lane(const Strip *strip, const Csr *matrix, int reach, const Accumulator *accumulator)
{
  Batch   batch;
  int64_t count = 0;
  for (int32_t k = 0; k < strip->length; k++) {
    const Range list = entries_in_row(matrix, strip->column[k]);
    if (list.end - list.begin > reach || list.begin > matrix->entries - reach) {
      add_terms(accumulator, list.end - list.begin, matrix->column + list.begin, strip->values[k], matrix->value + list.begin);
      continue;
    }
    copy_list(matrix, list, reach, strip->values[k], &batch, count);
    count += list.end - list.begin;
    if (count < BATCH) continue;
    add_terms(accumulator, count, batch.column, 1, batch.term);
    count = 0;
  }
  add_terms(accumulator, count, batch.column, 1, batch.term);
}

INLINE void add_alike_lists(const Csr *matrix, Range list, const Quad *lanes, int quads, int depth, const Accumulator *accumulator)
{
  const int64_t stride = list.end - list.begin;
  Quad          scales[DEPTH * MOST_QUADS];
  UNROLLED_FOR (int q = 0; q < depth * quads; q++) scales[q] = lanes[q];
  for (int64_t j = list.begin; j < list.end; j++) {
    double values[DEPTH];
    UNROLLED_FOR (int d = 0; d < depth; d++) values[d] = matrix->value[j + d * stride];
    Quad *sums = (Quad *)accumulator->sums + quads * mark(accumulator, matrix->column[j]);
    UNROLLED_FOR (int q = 0; q < quads; q++) {
      Quad sum = sums[q];
      UNROLLED_FOR (int d = 0; d < depth; d++) sum += scales[d * quads + q] * values[d];
      sums[q] = sum;
    }
  }
}

INLINE void add_quads(const Strip *strip, const Csr *matrix, const uint8_t *likeness, int quads, const Accumulator *accumulator)
{
  for (int64_t k = 0, depth; k < strip->length; k += depth) {
    const int32_t row   = strip->column[k];
    const Range   list  = entries_in_row(matrix, row);
    const Quad   *lanes = (const Quad *)strip->values + k * quads;
    for (depth = 1; depth < DEPTH && k + depth < strip->length && strip->column[k + depth] == row + depth && likeness[row + depth] == SAME;)
      depth++;
    if (depth == DEPTH) add_alike_lists(matrix, list, lanes, quads, DEPTH, accumulator);
    else if (depth == 2) add_alike_lists(matrix, list, lanes, quads, 2, accumulator);
    else add_alike_lists(matrix, list, lanes, quads, 1, accumulator);
  }
}

INLINE int32_t list_marks(const Accumulator *accumulator, uint32_t *column)
{
  uint32_t *end = column;
  for (int64_t first = 0, lines = divide_up(accumulator->span, LINE_BYTES); first < lines; first += LINE_BYTES)
    for (uint64_t marked = take_flags(accumulator->line_marks + first); marked; marked &= marked - 1) {
      const int64_t  place = (first + __builtin_ctzll(marked)) * LINE_BYTES;
      const uint64_t bits  = take_flags(accumulator->marks + place);
      const uint32_t start = (uint32_t)(accumulator->first + place);
      end                  = list_32_bits(start + 32, (uint32_t)(bits >> 32), list_32_bits(start, (uint32_t)bits, end));
    }
  return (int32_t)(end - column);
}

INLINE void take_lanes(const Accumulator *accumulator, int64_t lanes, Strip product)
{
  for (int64_t k = 0; k < product.length; k++) {
    double *sums = accumulator->sums + (product.column[k] - accumulator->first) * lanes;
    memcpy(product.values + k * lanes, sums, (size_t)lanes * sizeof *sums);
    memset(sums, 0, (size_t)lanes * sizeof *sums);
  }
}

int64_t ISA_NAME(multiply_strip)(const Strip *strip, int lanes, const Csr *matrix, const uint8_t *likeness, const Accumulator *accumulator,
                                 Strip *product)
{
  /* Copies, which stores to bytes cannot change. */
  const Strip       left  = *strip;
  const Csr         right = *matrix;
  const Accumulator sums  = *accumulator;
  const int64_t     terms = fetch_lists(&left, &right);
  if (lanes == GROUP_ROWS) add_quads(&left, &right, likeness, MOST_QUADS, &sums);
  else if (lanes == QUAD) add_quads(&left, &right, likeness, 1, &sums);
  else if (has_tiny_rows(&right)) add_one_lane(&left, &right, STEP, &sums);
  else add_one_lane(&left, &right, 2 * STEP, &sums);

  product->length = list_marks(&sums, (uint32_t *)product->column);
  if (lanes == GROUP_ROWS) take_lanes(&sums, GROUP_ROWS, *product);
  else if (lanes == QUAD) take_lanes(&sums, QUAD, *product);
  else take_lanes(&sums, 1, *product);
  return terms;
}
