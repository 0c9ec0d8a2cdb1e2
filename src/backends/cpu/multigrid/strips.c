/* What a strip's product needs before its kernel runs: the span of its columns, and room for it. */
#include "backends/cpu/multigrid/strips.h"
#include "backends/cpu/multigrid/multigrid.h"

/* Few enough extents to stay in cache, which the rows themselves do not. */
enum { BAND_ROWS = 64 };

static StripKernel *strip_kernel(const Execution *run)
{
  switch (essla_cpu_isa(run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return essla_multiply_strip_avx512;
  case ESSLA_ISA_AVX2: return essla_multiply_strip_avx2;
#endif
  default: return essla_multiply_strip_baseline;
  }
}

static Range joined(Range a, Range b)
{
  return (Range){SMALLER(a.begin, b.begin), LARGER(a.end, b.end)};
}

static EsslaStatus find_extents(void *context, int part, int parts)
{
  const Factor *factor = context;
  const Csr    *matrix = factor->matrix;
  const Range   bands  = equal_share(divide_up(matrix->rows, BAND_ROWS), part, parts);
  for (int64_t band = bands.begin; band < bands.end; band++) {
    Range extent = {INT32_MAX, 0};
    for (int64_t row = band * BAND_ROWS; row < SMALLER((band + 1) * BAND_ROWS, matrix->rows); row++) {
      const Range entries = entries_in_row(matrix, (int32_t)row);
      if (entries.begin < entries.end) extent = joined(extent, (Range){matrix->column[entries.begin], matrix->column[entries.end - 1] + 1});
    }
    factor->extents[band] = extent;
  }
  return ESSLA_OK;
}

EsslaStatus essla_prepare_factor(const Execution *run, const Csr *matrix, int lanes, Factor *factor)
{
  const size_t bands = (size_t)divide_up(matrix->rows, BAND_ROWS);
  int32_t      alike_rows;
  *factor = (Factor){.matrix = matrix, .lanes = lanes, .multiply = strip_kernel(run)};
  TRY(essla_allocate(bands * sizeof(Range) + (size_t)matrix->rows, &factor->extents));
  factor->likeness = (uint8_t *)(factor->extents + bands);
  if (lanes > 1) TRY(essla_find_likeness(run, matrix, factor->likeness, &alike_rows));
  return essla_spgemm_run(run, essla_cpu_threads(run, matrix), find_extents, factor);
}

/* It grows by halves. Of the strip, only what is written becomes resident. */
EsslaStatus essla_widen(Workspace *workspace, int lanes, int64_t width)
{
  if (width <= workspace->width && workspace->scratch.memory) return ESSLA_OK;
  const int64_t room = round_up(width + width / 2 + WRITE_SLACK, (int64_t)LINE_BYTES * LINE_BYTES);
  const int64_t sums = room * lanes * (int64_t)sizeof(double), zeros = sums + room + room / LINE_BYTES;
  TRY(essla_reserve(&workspace->scratch, zeros + sums + room * (int64_t)sizeof(int32_t)));
  uint8_t *memory        = memset(workspace->scratch.memory, 0, (size_t)zeros);
  workspace->width       = room - WRITE_SLACK;
  workspace->accumulator = (Accumulator){.sums = (double *)memory, .marks = memory + sums, .line_marks = memory + sums + room};
  workspace->strip       = (Strip){.values = (double *)(memory + zeros), .column = (int32_t *)(memory + zeros + sums)};
  return ESSLA_OK;
}

EsslaStatus essla_multiply_strip(const Strip *strip, const Factor *factor, Workspace *workspace)
{
  Range extent = {INT32_MAX, 0};
  for (int32_t k = 0; k < strip->length; k++) extent = joined(extent, factor->extents[(uint32_t)strip->column[k] / BAND_ROWS]);
  const int64_t span = LARGER(extent.end - extent.begin, 0);
  TRY(essla_widen(workspace, factor->lanes, span));
  workspace->accumulator.first = extent.begin;
  workspace->accumulator.span  = span;
  workspace->terms += factor->multiply(strip, factor->lanes, factor->matrix, factor->likeness, &workspace->accumulator, &workspace->strip);
  return ESSLA_OK;
}
