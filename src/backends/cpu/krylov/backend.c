/* The CPU's table for Krylov methods: it shares a pass among threads, and adds up their sums. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/krylov/kernels.h"
#include "core/krylov/steps.h"
#include "core/scalar.h"

#ifdef __x86_64__
  #include <xmmintrin.h>
#endif

typedef struct {
  PassKind      kind;
  const void   *job;
  int32_t       block;
  const double *factors;
  int32_t       factor_rows;
  double       *sums;
  int32_t       sum_rows;
} Pass;

typedef struct {
  const Sweep *sweep;
  const Pass  *pass;
  PassKernel  *kernel;
  int          parts;
  int64_t      width; /* of a row of factors or sums in the scratch */
  double      *part_sums;
} PassTeam;

static PassKernel *choose_pass(const Execution *run, EsslaScalarType scalar, PassKind kind)
{
  const bool fp64 = scalar == ESSLA_SCALAR_FLOAT64;
  switch (essla_cpu_isa(run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return (fp64 ? essla_passes_fp64_avx512 : essla_passes_fp32_avx512)[kind];
  case ESSLA_ISA_AVX2: return (fp64 ? essla_passes_fp64_avx2 : essla_passes_fp32_avx2)[kind];
#endif
  default: return (fp64 ? essla_passes_fp64_baseline : essla_passes_fp32_baseline)[kind];
  }
}

/* fp32 vectors are near unit size, so their denormals mean nothing, yet x86 takes a hundred cycles over each. */
static void run_without_denormals(PassKernel *kernel, const PassPart *part)
{
#ifdef __x86_64__
  const unsigned callers = _mm_getcsr();
  _mm_setcsr(callers | _MM_FLUSH_ZERO_ON | _MM_MASK_MASK);
  kernel(part);
  _mm_setcsr(callers);
#else
  kernel(part);
#endif
}

static void run_part(const void *context, int number)
{
  const PassTeam *team  = context;
  const Sweep    *sweep = team->sweep;
  const int64_t   grain = (int64_t)ROW_GRAIN * team->pass->block, grains = divide_up(sweep->rows, grain);
  const int64_t   sums = team->pass->sum_rows * team->width;
  const PassPart  part = {.sweep   = sweep,
                          .job     = team->pass->job,
                          .begin   = grains * number / team->parts * grain,
                          .end     = SMALLER(grains * (number + 1) / team->parts * grain, sweep->rows),
                          .factors = sweep->scratch,
                          .sums    = team->part_sums + number * sums};
  memset(part.sums, 0, (size_t)sums * sizeof *part.sums);
  if (sweep->scalar == ESSLA_SCALAR_FLOAT32) run_without_denormals(team->kernel, &part);
  else team->kernel(&part);
}

static void repeat_factors(const PassTeam *team)
{
  const int64_t columns = team->sweep->columns;
  for (int64_t row = 0; row < team->pass->factor_rows; row++)
    for (int64_t k = 0, column = 0; k < team->width; k++, column = column + 1 < columns ? column + 1 : 0)
      set_scalar(team->sweep->scalar, team->sweep->scratch, row * team->width + k, team->pass->factors[row * columns + column]);
}

static void fold_sums(const PassTeam *team)
{
  const int64_t columns = team->sweep->columns, rows = team->pass->sum_rows;
  for (int64_t row = 0; row < rows; row++)
    for (int64_t column = 0; column < columns; column++) {
      double sum = 0;
      for (int64_t part = 0; part < team->parts; part++)
        for (int64_t k = column; k < team->width; k += columns) sum += team->part_sums[(part * rows + row) * team->width + k];
      team->pass->sums[row * columns + column] = sum;
    }
}

static EsslaStatus run_pass(const Execution *run, const Sweep *sweep, const Pass *pass)
{
  if (sweep->halted && *sweep->halted) return ESSLA_OK;
  const int      threads = essla_cpu_threads_for(run, sweep->rows * sweep->columns);
  const int64_t  width   = sweep->columns + SPARE_COLUMNS;
  const PassTeam team    = {.sweep     = sweep,
                            .pass      = pass,
                            .kernel    = choose_pass(run, sweep->scalar, pass->kind),
                            .parts     = SMALLER(threads, REDUCTION_ROOM - 1), /* the factors take one part's room */
                            .width     = width,
                            .part_sums = sweep->scratch + pass->factor_rows * width};
  repeat_factors(&team);
  essla_cpu_run_parts(run_part, &team, team.parts, team.parts);
  fold_sums(&team);
  return ESSLA_OK;
}

static EsslaStatus combine(const Execution *run, const Sweep *sweep, const Combination *job)
{
  const Pass pass = {.kind        = PASS_COMBINE,
                     .job         = job,
                     .block       = LARGER(job->block, 1),
                     .factors     = job->factors,
                     .factor_rows = job->factors ? job->count + 1 : 0,
                     .sums        = job->sums,
                     .sum_rows    = job->sums ? COMBINATION_SUMS : 0};
  return run_pass(run, sweep, &pass);
}

static EsslaStatus turn(const Execution *run, const Sweep *sweep, const Turn *job)
{
  return run_pass(run, sweep, &(Pass){.kind = PASS_TURN, .job = job, .block = 1, .factors = job->factors, .factor_rows = 2});
}

static EsslaStatus project(const Execution *run, const Sweep *sweep, const Projection *job)
{
  return run_pass(run, sweep, &(Pass){.kind = PASS_PROJECT, .job = job, .block = 1, .sums = job->sums, .sum_rows = job->count});
}

static EsslaStatus step(const Execution *run, const Sweep *sweep, const Step *job)
{
  (void)run;
  if (sweep->halted && *sweep->halted) return ESSLA_OK;
  for (int column = 0; column < sweep->columns; column++) take_step(job, sweep->columns, column);
  close_step(job, sweep->columns);
  return ESSLA_OK;
}

const KrylovBackend essla_cpu_krylov = {.longest_batch = 1, .combine = combine, .turn = turn, .project = project, .step = step};
