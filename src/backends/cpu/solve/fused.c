/* Fused products. A thread sums a panel's rows into a small array, and finishes them from there while it is in cache.
   Segments run first, so that each panel finds the sums of the rows that it gave away. */
#include "backends/cpu/solve/kernels.h"
#include "backends/cpu/spmm/spmm.h"

#ifdef __x86_64__
  #include <xmmintrin.h>
#endif

/* A job, with its room cut up. */
typedef struct Work Work;
struct Work {
  const FusedKernels *kernels;
  const Csr          *csr;
  const Plan         *plan;
  const Fused        *product;
  int                 parts, threads;
  int64_t             row_bytes, part_bytes;
  Write               write;    /* of y */
  double (*dots)[MOST_COLUMNS]; /* of each part */
  char    *sums;                /* part_bytes for each */
  char    *segment_sums;        /* in the order of their rows */
  int32_t *segment_rows;
  void (*stage)(const Work *work, int part);
};

static const FusedKernels *kernels_for(const Execution *run, const Fused *product)
{
  const bool fp64 = product->scalar == ESSLA_SCALAR_FLOAT64;
  switch (product->columns == 1 ? essla_cpu_isa(run) : essla_cpu_spmm_isa(run, product->scalar, product->columns)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return fp64 ? &essla_fused_kernels_fp64_avx512 : &essla_fused_kernels_fp32_avx512;
  case ESSLA_ISA_AVX2: return fp64 ? &essla_fused_kernels_fp64_avx2 : &essla_fused_kernels_fp32_avx2;
#endif
  default: return fp64 ? &essla_fused_kernels_fp64_baseline : &essla_fused_kernels_fp32_baseline;
  }
}

/* Each part that scatters has sums of its own for all of y, which it must clear and another must add up. */
static int scattering_parts(const Csr *csr, int threads)
{
  enum { ENTRIES_PER_SUM = 2 };
  return (int)SMALLER(threads, LARGER(csr->entries / ((int64_t)ENTRIES_PER_SUM * csr->columns), 1));
}

/* A y that no cache would keep is not worth reading before it is overwritten. */
static Write write_for(const Fused *product, int64_t rows, int64_t row_bytes)
{
  const bool aligned = ((uintptr_t)product->y | (uintptr_t)row_bytes) % LINE_BYTES == 0;
  return aligned && rows * row_bytes > L3_BYTES && product->z != product->y && product->b != product->y ? WRITE_STREAM : WRITE_PLAIN;
}

static Work share_work(const Execution *run, const FusedJob *job, bool scatters)
{
  const Csr *csr     = job->csr;
  Work       work    = {.kernels = kernels_for(run, &job->product), .csr = csr, .plan = job->plan, .product = &job->product};
  const int  threads = essla_cpu_spmm_threads(run, (int64_t)csr->entries + csr->rows, job->product.columns);
  work.parts      = job->plan ? ((const Schedule *)job->plan->schedule)->share_count : scatters ? scattering_parts(csr, threads) : threads;
  work.threads    = SMALLER(threads, work.parts);
  work.row_bytes  = (int64_t)job->product.columns * scalar_bytes(job->product.scalar);
  work.part_bytes = round_up((scatters ? csr->columns : PANEL_ROWS * (job->plan ? job->plan->block : 1)) * work.row_bytes, PANEL_ALIGNMENT);
  work.write      = write_for(&job->product, scatters ? csr->columns : csr->rows, work.row_bytes);
  return work;
}

static size_t room_of(Work work)
{
  const int64_t segments = work.plan ? work.plan->segments : 0;
  return (size_t)(work.parts * ((int64_t)sizeof *work.dots + work.part_bytes) + segments * (work.row_bytes + (int64_t)sizeof(int32_t)));
}

static void cut_room(Work *work, void *room)
{
  work->dots         = memset(room, 0, (size_t)work->parts * sizeof *work->dots);
  work->sums         = (char *)(work->dots + work->parts);
  work->segment_sums = work->sums + work->parts * work->part_bytes;
  work->segment_rows = (int32_t *)(work->segment_sums + (work->plan ? work->plan->segments : 0) * work->row_bytes);
}

/* Subnormal floats are far below anything that a solver resolves, and many CPUs take a hundred cycles for each. */
static void run_part(const void *context, int part)
{
  const Work *work = context;
#ifdef __x86_64__
  enum { FLUSH_SUBNORMALS = 0x8040 };
  const unsigned added = work->product->scalar == ESSLA_SCALAR_FLOAT32 ? FLUSH_SUBNORMALS & ~_mm_getcsr() : 0;
  if (added) _mm_setcsr(_mm_getcsr() | added);
  work->stage(work, part);
  if (added) _mm_setcsr(_mm_getcsr() & ~added);
#else
  work->stage(work, part);
#endif
  if (work->write == WRITE_STREAM) work->kernels->spmm->finish_streams();
}

static void run_stage(Work *work, void (*stage)(const Work *, int))
{
  work->stage = stage;
  essla_cpu_run_parts(run_part, work, work->parts, work->threads);
}

/* Then a row without entries stays as it is. Such are most rows of a parallel matrix's off-diagonal block. */
static bool only_adds(const Fused *product)
{
  return product->z == product->y && product->keep == 1 && !product->b && product->own == 0;
}

static Input input_of(const Work *work)
{
  return (Input){work->product->x, work->row_bytes, UINT32_MAX, work->csr->columns * work->row_bytes > L2_BYTES, false};
}

static Output output_to(const Work *work, void *sums, Write write)
{
  return (Output){sums, work->row_bytes, scalar_bytes(work->product->scalar), NULL, write};
}

static void add_rows(const Work *work, const void *from, int rows, void *to)
{
  const Output output = output_to(work, to, WRITE_ADD);
  work->kernels->spmm->deliver(from, 0, 1, rows * work->product->columns, &output);
}

static void sum_segments(const Work *work, int part)
{
  const Plan    *plan     = work->plan;
  const Range    segments = ((const Schedule *)plan->schedule)->shares[part].segments;
  const Kernels *kernels  = work->kernels->one_column;
  const Input    x        = input_of(work);
  for (const Tile *tile = plan->tiles + segments.begin; tile < plan->tiles + segments.end; tile++) {
    const int32_t place       = tile->segment.first_partial + tile->segment.piece;
    const Output  sums        = output_to(work, work->segment_sums + place * work->row_bytes, WRITE_PLAIN);
    work->segment_rows[place] = tile->first_row;
    if (work->product->columns > 1) {
      work->kernels->segment(plan, tile, &x, &sums, work->product->columns);
      continue;
    }
    SegmentKernel *kernel = tile->form == ESSLA_KERNEL_DENSE ? kernels->dense : kernels->balanced;
    const double   sum    = kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, x.values);
    if (work->product->scalar == ESSLA_SCALAR_FLOAT64) *(double *)sums.values = sum;
    else *(float *)sums.values = (float)sum;
  }
}

static void sum_kept_rows(const Work *work, const Tile *tile, void *sums)
{
  const Plan *plan     = work->plan;
  const bool  diagonal = tile->form == ESSLA_KERNEL_DIAGONAL;
  if (work->product->columns == 1) {
    const Lookahead *next   = &((const Schedule *)plan->schedule)->lookaheads[tile - plan->tiles];
    PanelKernel     *kernel = diagonal ? work->kernels->one_column->diagonal : work->kernels->one_column->sliced;
    kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, next, (Operands){work->product->x, NULL, sums, 1});
    return;
  }
  const Input  x = input_of(work);
  const Output y = output_to(work, sums, WRITE_PLAIN);
  (diagonal ? work->kernels->spmm->diagonal : work->kernels->spmm->block)(plan, tile, &x, &y, work->product->columns);
}

static void multiply_panels(const Work *work, int part)
{
  const Plan  *plan   = work->plan;
  const Range  panels = ((const Schedule *)plan->schedule)->shares[part].panels;
  const double factor = work->product->weight * unscale(plan);
  char        *sums   = work->sums + part * work->part_bytes;
  for (const Tile *tile = plan->tiles + panels.begin; tile < plan->tiles + panels.end; tile++) {
    const Range rows      = {tile->first_row, tile->first_row + tile->panel.rows};
    const bool  gave_rows = tile->panel.kept_rows * tile->block < tile->panel.rows;
    if (tile->form == FORM_COVERED || (tile->entries == 0 && !gave_rows && only_adds(work->product))) continue;
    if (gave_rows) memset(sums, 0, (size_t)(tile->panel.rows * work->row_bytes));
    sum_kept_rows(work, tile, sums);
    for (int32_t s = tile->panel.first_segment; gave_rows && s < plan->segments && work->segment_rows[s] < rows.end; s++)
      add_rows(work, work->segment_sums + s * work->row_bytes, 1, sums + (work->segment_rows[s] - rows.begin) * work->row_bytes);
    work->kernels->finish(work->product, factor, rows, sums, work->write, work->dots[part]);
  }
}

/* The first of the rows, up to a panel of them, without the groups of empty ones before and after. */
static Range next_filled_rows(const Csr *csr, Range rows)
{
  enum { GROUP = 16 }; /* a vector of floats */
  const int32_t *start = csr->row_start;
  int32_t        begin = rows.begin;
  while (begin + PANEL_ROWS <= rows.end && start[begin + PANEL_ROWS] == start[begin]) begin += PANEL_ROWS;
  while (begin + GROUP <= rows.end && start[begin + GROUP] == start[begin]) begin += GROUP;
  const int32_t limit = SMALLER(begin + PANEL_ROWS, rows.end);
  int32_t       end   = SMALLER(begin + GROUP, limit);
  while (end < limit && start[SMALLER(end + GROUP, limit)] > start[end]) end = SMALLER(end + GROUP, limit);
  return (Range){begin, end};
}

static void multiply_in_place(const Work *work, int part)
{
  const bool skips = only_adds(work->product) && work->csr->entries < work->csr->rows;
  char      *sums  = work->sums + part * work->part_bytes;
  for (Range left = essla_cpu_rows_of_thread(work->csr, part, work->parts); left.begin < left.end;) {
    const Range rows = skips ? next_filled_rows(work->csr, left) : (Range){left.begin, SMALLER(left.begin + PANEL_ROWS, left.end)};
    work->kernels->rows(work->csr, rows, work->product, sums);
    work->kernels->finish(work->product, 1, rows, sums, work->write, work->dots[part]);
    left.begin = rows.end;
  }
}

static void scatter_rows(const Work *work, int part)
{
  void *sums = memset(work->sums + part * work->part_bytes, 0, (size_t)work->part_bytes);
  work->kernels->rows_transposed(work->csr, essla_cpu_rows_of_thread(work->csr, part, work->parts), work->product, sums);
}

static void finish_scattered(const Work *work, int part)
{
  const int64_t outputs = work->csr->columns, end = outputs * (part + 1) / work->parts;
  for (int64_t begin = outputs * part / work->parts; begin < end; begin += PANEL_ROWS) {
    const Range rows = {(int32_t)begin, (int32_t)SMALLER(begin + PANEL_ROWS, end)};
    char       *sums = work->sums + begin * work->row_bytes;
    for (int other = 1; other < work->parts; other++) add_rows(work, sums + other * work->part_bytes, rows.end - rows.begin, sums);
    work->kernels->finish(work->product, 1, rows, sums, work->write, work->dots[part]);
  }
}

static void add_dots(const Work *work)
{
  for (int column = 0; work->product->w && column < work->product->columns; column++) {
    double sum = 0;
    for (int part = 0; part < work->parts; part++) sum += work->dots[part][column];
    work->product->dots[column] = sum;
  }
}

static size_t room(const Execution *run, const FusedJob *job)
{
  return room_of(share_work(run, job, false));
}

static EsslaStatus apply(const Execution *run, const FusedJob *job)
{
  Work work = share_work(run, job, false);
  cut_room(&work, job->room);
  if (job->plan && job->plan->segments > 0) run_stage(&work, sum_segments);
  run_stage(&work, job->plan ? multiply_panels : multiply_in_place);
  add_dots(&work);
  return ESSLA_OK;
}

static size_t scatter_room(const Execution *run, const FusedJob *job)
{
  return room_of(share_work(run, job, true));
}

static EsslaStatus scatter(const Execution *run, const FusedJob *job)
{
  Work work = share_work(run, job, true);
  cut_room(&work, job->room);
  run_stage(&work, scatter_rows);
  run_stage(&work, finish_scattered);
  add_dots(&work);
  return ESSLA_OK;
}

const FusedBackend essla_cpu_fused = {
    .room         = room,
    .apply        = apply,
    .scatter_room = scatter_room,
    .scatter      = scatter,
};
