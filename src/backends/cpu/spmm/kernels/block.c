/* Block and sliced tiles. The block rows of a slice are taken one at a time, and each row of X that is loaded serves a whole column
   of a block. Without blocks, the rows of a slice advance together. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/spmm/kernels/strip.h"

enum {
  DECODED_VALUES = 4096, /* a slice with more values in a narrow coding is decoded and multiplied in several runs of steps */
  WIDEST         = 4
};

/* Some steps of a slice. */
typedef struct {
  const uint8_t *row, *length;
  const uint8_t *lanes; /* that are busy at each step */
  int            first_step, end_step;
  const uint8_t *columns;
  int            index_bytes;
  int32_t        base_column;
  int64_t        position, end_position, lead;
  const Real    *values; /* from `position` on */
} Run;

INLINE int32_t column_at(const Run *run, int64_t position)
{
  return run->base_column + (int32_t)distance_at(run->columns, run->index_bytes, position);
}

INLINE void multiply_block_row(Strip strip, int block, const Run *run, int lane, Input x, Output y)
{
  Reals sums[LARGEST_BLOCK][WIDEST];
  UNROLLED_FOR (int r = 0; r < block; r++) strip_clear(strip, sums[r]);
  int64_t     position = run->position + lane;
  const Real *value    = run->values + lane;
  const char *upcoming = (const char *)(run->values + (run->end_position - run->position) * block * block) +
                         (int64_t)lane * (run->end_step - run->first_step) * block * block * REAL_BYTES;
  for (int step = run->first_step, end = SMALLER(run->end_step, run->length[lane]); step < end; step++) {
    const int64_t lanes  = run->lanes[step];
    const int32_t column = column_at(run, position), later = column_at(run, position + run->lead);
    UNROLLED_FOR (int64_t byte = 0; byte < (int64_t)block * block * REAL_BYTES; byte += LINE_BYTES) prefetch(upcoming, byte);
    upcoming += (int64_t)block * block * REAL_BYTES;
    _Pragma("GCC unroll 3") for (int c = 0; c < block; c++)
    {
      Reals row[WIDEST];
      if (x.far && !x.reused) strip_prefetch(strip, input_row(strip, x, later + c));
      UNROLLED_FOR (int v = 0; v < strip.vectors; v++) row[v] = strip_load_factor(strip, input_row(strip, x, column + c), v);
      UNROLLED_FOR (int r = 0; r < block; r++) {
        UNROLLED_FOR (int v = 0; v < strip.vectors; v++) sums[r][v] += *value * row[v];
        value += lanes;
      }
    }
    position += lanes;
  }
  UNROLLED_FOR (int r = 0; r < block; r++) strip_write(strip, sums[r], y.values + (run->row[lane] * block + r) * y.row_stride, y.write);
}

INLINE void multiply_slice(Strip strip, int index_bytes, Run run, int rows, Input x, Output y)
{
  Reals sums[SLICE_ROWS][WIDEST];
  UNROLLED_FOR (int lane = 0; lane < SLICE_ROWS; lane++) strip_clear(strip, sums[lane]);
  const char    *base    = input_row(strip, x, run.base_column);
  const uint8_t *columns = run.columns + run.position * index_bytes;
  const Real    *value   = run.values;
  for (int step = run.first_step; step < run.end_step; step++) {
    const int64_t lanes = run.lanes[step];
    prefetch(columns, PREFETCH_BYTES / 2);
    prefetch(value, PREFETCH_BYTES);
    UNROLLED_FOR (int lane = 0; lane < SLICE_ROWS; lane++)
      if (lane < lanes) strip_add(strip, value[lane], base + distance_at(columns, index_bytes, lane) * x.stride, sums[lane]);
    columns += lanes * index_bytes;
    value += lanes;
  }
  UNROLLED_FOR (int lane = 0; lane < SLICE_ROWS; lane++)
    if (lane < rows) strip_write(strip, sums[lane], y.values + run.row[lane] * y.row_stride, y.write);
}

INLINE void multiply_slice_of_any_width(Strip strip, const Run *run, int rows, Input x, Output y)
{
  if (run->index_bytes == 1) multiply_slice(strip, 1, *run, rows, x, y);
  else if (run->index_bytes == 2) multiply_slice(strip, 2, *run, rows, x, y);
  else multiply_slice(strip, 4, *run, rows, x, y);
}

INLINE void multiply_run(int block, Run run, int rows, Input x, Output y, int columns)
{
  for (int lane = 0; lane < rows; lane++)
    IN_STRIPS(block * WIDEST <= REGISTERS * 3 / 4 ? WIDEST : WIDEST / 2, columns, multiply_block_row, block, &run, lane, x, y)
}

static void multiply_any_block(int block, const Run *run, int rows, const Input *x, const Output *y, int columns)
{
  switch (block) {
  case 1: IN_STRIPS(MOST_SUMS / SLICE_ROWS, columns, multiply_slice_of_any_width, run, rows, *x, *y) break;
  case 2: multiply_run(2, *run, rows, *x, *y, columns); break;
  case 3: multiply_run(3, *run, rows, *x, *y, columns); break;
  case 4: multiply_run(4, *run, rows, *x, *y, columns); break;
  case 5: multiply_run(5, *run, rows, *x, *y, columns); break;
  default: multiply_run(LARGEST_BLOCK, *run, rows, *x, *y, columns);
  }
}

/* The rows of X that the next panel is the first to read, a stretch or two with each slice. */
static void fetch_stretches(const Plan *plan, const Tile *tile, int slice, const Input *x)
{
  const Lookahead *next = &((const Schedule *)plan->schedule)->lookaheads[tile - plan->tiles];
  for (int s = slice; s < next->count; s += PANEL_ROWS / SLICE_ROWS)
    for (int64_t byte = 0; byte < STRETCH * x->stride; byte += LINE_BYTES) prefetch(x->values + next->first_column[s] * x->stride, byte);
}

void TYPED_NAME(block)(const Plan *plan, const Tile *tile, const Input *x, const Output *y, int columns)
{
  const SliceHeader *header = (const SliceHeader *)(plan->pattern + tile->index_offset);
  const uint8_t     *values = plan->values + tile->value_offset;
  const int          area = tile->block * tile->block, blocks = tile->entries / area;
  const int          most_steps = tile->coding == REAL_CODING ? UINT8_MAX : DECODED_VALUES / (SLICE_ROWS * area);
  Real               decoded[DECODED_VALUES + LANES];
  uint8_t            lanes[UINT8_MAX];
  Run run = {.lanes = lanes, .columns = (const uint8_t *)(header + 1), .index_bytes = tile->index_bytes, .base_column = tile->base_column};
  for (int first = 0; first < tile->panel.kept_rows; first += SLICE_ROWS) {
    if (tile->block == 1 && x->far) fetch_stretches(plan, tile, first / SLICE_ROWS, x);
    Output to    = *y;
    run.row      = header->row + first;
    run.length   = header->length + first;
    run.end_step = 0;
    if (run.length[0] > most_steps && to.write == WRITE_STREAM) to.write = WRITE_PLAIN;
    do {
      run.first_step = run.end_step;
      run.end_step   = SMALLER(run.first_step + most_steps, run.length[0]);
      run.position   = run.end_position;
      for (int step = run.first_step, busy = SLICE_ROWS; step < run.end_step; step++) {
        busy        = busy_lanes(run.length, busy, step);
        lanes[step] = (uint8_t)busy;
        run.end_position += busy;
      }
      run.lead   = SMALLER(run.end_position - run.position, blocks - run.end_position);
      run.values = tile->coding == REAL_CODING ? (const Real *)values + run.position * area : decoded;
      if (tile->coding != REAL_CODING)
        WITH_CODING(tile->coding, decode_values, values, run.position * area, (run.end_position - run.position) * area, decoded);
      multiply_any_block(tile->block, &run, SMALLER(tile->panel.kept_rows - first, SLICE_ROWS), x, &to, columns);
      to.write = WRITE_ADD;
    } while (run.end_step < run.length[0]);
  }
}
