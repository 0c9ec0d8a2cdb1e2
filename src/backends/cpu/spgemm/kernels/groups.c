/* The values of a group of alike rows, with a lane for each row, so that one look at a column serves them all.

   In a block, the rows have the same lists. Up to three lists with the same columns go together too, which multiplies block by
   block without asking for one block size. In a stencil, each row's lists follow those of the row before, one column on. */
#include "backends/cpu/spgemm/kernels/common.h"

/* Spare lanes repeat the last row, and so raise no exception of their own. */
#define LAST_OR(lane) SMALLER((int64_t)(lane), rows - 1)
#define LANES_OF(AT, q)                                                                                                                    \
  ((Quad){AT(LAST_OR(QUAD * (q))), AT(LAST_OR(QUAD * (q) + 1)), AT(LAST_OR(QUAD * (q) + 2)), AT(LAST_OR(QUAD * (q) + 3))})

typedef struct {
  int32_t         row;
  int64_t         rows, first_column;
  const uint16_t *places;
  Quad           *sums;
} Group;

INLINE void load_scales(const Csr *left, const Group *group, int32_t k, int quads, Quad *scales)
{
  const int64_t rows = group->rows, stride = csr_row_length(left, group->row);
#define SCALE(lane) csr_value(left, (int32_t)(k + (lane)*stride))
  UNROLLED_FOR (int q = 0; q < quads; q++) scales[q] = LANES_OF(SCALE, q);
}

INLINE void add_block(const Csr *left, const Csr *right, const Group *group, int32_t k, int quads, int depth)
{
  const Range   list   = entries_in_row(right, left->column[k]);
  const int64_t stride = list.end - list.begin;
  Quad          scales[DEPTH][MOST_QUADS];
  UNROLLED_FOR (int d = 0; d < depth; d++) load_scales(left, group, k + d, quads, scales[d]);
  for (int64_t j = list.begin; j < list.end; j++) {
    Quad  *sums = group->sums + (int64_t)quads * group->places[right->column[j] - group->first_column];
    double values[DEPTH];
    UNROLLED_FOR (int d = 0; d < depth; d++) values[d] = right->value[j + d * stride];
    UNROLLED_FOR (int q = 0; q < quads; q++) {
      Quad sum = scales[0][q] * values[0];
      UNROLLED_FOR (int d = 1; d < depth; d++) sum += scales[d][q] * values[d];
      sums[q] += sum;
    }
  }
}

INLINE void add_stencil(const Csr *left, const Csr *right, const Group *group, int32_t k, int quads)
{
  const Range   list = entries_in_row(right, left->column[k]);
  const int64_t rows = group->rows, stride = list.end - list.begin;
  Quad          scales[MOST_QUADS];
  load_scales(left, group, k, quads, scales);
  prefetch_lines(right->column + list.begin + 2 * rows * stride, 2); /* a later group's, which reads only one row in several */
  for (int64_t j = list.begin; j < list.end; j++) {
    Quad *sums = group->sums + (int64_t)quads * group->places[right->column[j] - group->first_column];
#define VALUE(lane) right->value[j + (lane)*stride]
    UNROLLED_FOR (int q = 0; q < quads; q++) sums[q] += scales[q] * LANES_OF(VALUE, q);
  }
}

/* Moves the sums to the group's rows, which follow each other from `value` on, by transposing four places at a time. */
INLINE void write_group(const Group *group, int quads, int64_t length, double *value)
{
  const int64_t rows  = group->rows;
  const Quad   *sums  = group->sums;
  int64_t       place = 0;
  for (; place + QUAD <= length; place += QUAD, sums += (int64_t)QUAD * quads)
    UNROLLED_FOR (int q = 0; q < quads; q++) {
      const Quad a = sums[q], b = sums[quads + q], c = sums[2 * quads + q], d = sums[3 * quads + q];
      const Quad even_ab = {a[0], b[0], a[2], b[2]}, odd_ab = {a[1], b[1], a[3], b[3]};
      const Quad even_cd = {c[0], d[0], c[2], d[2]}, odd_cd = {c[1], d[1], c[3], d[3]};
      const Quad lanes[QUAD] = {{even_ab[0], even_ab[1], even_cd[0], even_cd[1]},
                                {odd_ab[0], odd_ab[1], odd_cd[0], odd_cd[1]},
                                {even_ab[2], even_ab[3], even_cd[2], even_cd[3]},
                                {odd_ab[2], odd_ab[3], odd_cd[2], odd_cd[3]}};
      UNROLLED_FOR (int lane = 0; lane < QUAD; lane++)
        if (QUAD * q + lane < rows) *(Quad *)(value + (QUAD * q + lane) * length + place) = lanes[lane];
    }
  for (; place < length; place++, sums += quads)
    for (int64_t lane = 0; lane < rows; lane++) value[lane * length + place] = ((const double *)sums)[lane];
  memset(group->sums, 0, (size_t)(length * quads) * sizeof(Quad));
}

INLINE void sum_group(const Factors *factors, Method method, const Group *group, int quads, const Result *result)
{
  const Csr    *left = &factors->left, *right = &factors->right;
  const Range   lists  = entries_in_row(left, group->row);
  const int64_t length = result->row_start[group->row + 1] - result->row_start[group->row];
  double       *value  = result->value + result->row_start[group->row];
  /* The rows are fetched a little with each list, so that writing them does not wait. */
  const int64_t lines_per_list = divide_up(length * group->rows, (int64_t)DOUBLES_IN_LINE * (lists.end - lists.begin));
  int64_t       fetched        = 0;
  for (int32_t k = lists.begin, depth; k < lists.end; k += depth) {
    for (depth = 1; method == METHOD_BLOCK && depth < DEPTH && k + depth < lists.end && repeats_list(factors, k + depth);) depth++;
    for (int64_t line = 0; line < depth * lines_per_list; line++) prefetch(value, LINE_BYTES * fetched++);
    if (method == METHOD_STENCIL) add_stencil(left, right, group, k, quads);
    else if (depth == 1) add_block(left, right, group, k, quads, 1);
    else if (depth == 2) add_block(left, right, group, k, quads, 2);
    else add_block(left, right, group, k, quads, DEPTH);
  }
  write_group(group, quads, length, value);
}

int32_t ISA_NAME(sum_groups)(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  const Factors own = *factors;
  int32_t       row = rows.begin;
  while (row < rows.end && methods[row] >= METHOD_BLOCK) {
    const int32_t *column = result->column + result->row_start[row], length = result->row_start[row + 1] - result->row_start[row];
    Group          group = {row, 2, column[0], window->places, (Quad *)window->group_sums};
    while (row + group.rows < rows.end && methods[row + group.rows] == METHOD_GROUPED) group.rows++;
    for (int64_t at = 0; at < length; at += LINE_WORDS) prefetch_lines(column + group.rows * length + at, 1);
    for (int32_t place = 0; place < length; place++) window->places[column[place] - group.first_column] = (uint16_t)place;
    if (group.rows <= QUAD) sum_group(&own, methods[row], &group, 1, result);
    else sum_group(&own, methods[row], &group, MOST_QUADS, result);
    row += (int32_t)group.rows;
  }
  return row;
}
