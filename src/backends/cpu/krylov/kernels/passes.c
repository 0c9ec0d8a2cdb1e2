/* The passes of Krylov methods. Each takes a strip of rows through all its stages while that is in the first-level cache, and
   prefetches the next. A strip is one flat array, whatever the number of columns: its vectors are taken in phases, such that all
   vectors of a phase have the same columns in the same lanes. */
#include "backends/cpu/krylov/kernels.h"
#include "backends/cpu/spmm/kernels/reals.h"

enum {
  STRIP_ENTRIES = 4096 / REAL_BYTES, /* a page of each vector */
  LARGEST_STRIP = ROW_GRAIN * LARGEST_FUSED_BLOCK * MOST_COLUMNS,
  GROUP         = 4 /* vectors of a list that are read side by side */
};

typedef Doubles UnalignedDoubles __attribute__((aligned(sizeof(double)), may_alias));

typedef struct {
  const PassPart *part;
  int64_t         first_row, rows;
  int64_t         first, entries;
  int64_t         ahead; /* bytes to the next strip */
  int64_t         period, width;
} Strip;

/* One vector of a strip. Only the last may be partial. */
typedef struct {
  int64_t at, ahead;
  bool    whole;
  Part    lanes;
} Spot;

/* Runs the statement for each `spot` of a phase. */
#define FOR_SPOTS(strip, phase, statement)                                                                                                 \
  do {                                                                                                                                     \
    const int64_t entries = (strip)->entries, period = (strip)->period;                                                                    \
    Spot          spot = {(phase), (strip)->ahead, true, part_of(REALS)};                                                                  \
    for (; spot.at + REALS <= entries; spot.at += period) (statement);                                                                     \
    if (spot.at >= entries) break;                                                                                                         \
    spot.whole = false;                                                                                                                    \
    spot.lanes = part_of((int)(entries - spot.at));                                                                                        \
    (statement);                                                                                                                           \
  } while (0)

INLINE Reals get(const Real *vector, const Spot *spot)
{
  return spot->whole ? reals_load(vector + spot->at) : reals_load_part(spot->lanes, vector + spot->at);
}

INLINE Reals fetch(const Real *vector, const Spot *spot)
{
  prefetch(vector + spot->at, spot->ahead);
  return get(vector, spot);
}

INLINE void put(Real *vector, const Spot *spot, Reals value)
{
  if (spot->whole) reals_store(vector + spot->at, value);
  else reals_store_part(spot->lanes, vector + spot->at, value);
}

INLINE Real *in_strip(const Strip *strip, const void *vector)
{
  return vector ? (Real *)vector + strip->first : NULL;
}

INLINE int64_t place_of(const Strip *strip, int64_t row, int64_t phase)
{
  return row * strip->width + (phase ? phase % strip->part->sweep->columns : 0);
}

INLINE Reals factor(const Strip *strip, int64_t row, int64_t phase)
{
  return reals_load((const Real *)strip->part->factors + place_of(strip, row, phase));
}

/* A strip's sums are short enough for fp32. */
INLINE void add_to_sum(const Strip *strip, int64_t row, int64_t phase, Reals sums)
{
  *(UnalignedDoubles *)(strip->part->sums + place_of(strip, row, phase)) += WIDENED(sums);
}

/* Gives the strip's part of one column the shape of the vectors. */
static const Real *spread(const Strip *strip, const Real *column, Real room[LARGEST_STRIP + REALS])
{
  const int64_t columns = strip->part->sweep->columns;
  if (!column) return NULL;
  column += strip->first_row;
  if (columns == 1) return column;
  for (int64_t row = 0; row < strip->rows; row++)
    for (int64_t k = 0; k < columns; k += REALS) reals_store(room + row * columns + k, column[row] - (Reals){0});
  return room;
}

INLINE void add_terms_at(int count, const Spot *spot, Real *y, const Real *x, const Real *terms, int64_t stride, const Reals factors[])
{
  Reals sum = factors[GROUP] * fetch(x, spot);
  UNROLLED_FOR (int k = 0; k < count; k++) sum += factors[k] * fetch(terms + k * stride, spot);
  put(y, spot, sum);
}

/* Adds `count` terms, from `first` on. The first group starts from x. */
INLINE void add_terms(int count, const Strip *strip, const Combination *job, int first)
{
  const int64_t stride = strip->part->sweep->stride;
  Real         *y      = in_strip(strip, job->y);
  const Real   *x = first ? y : in_strip(strip, job->x), *terms = count ? (const Real *)job->terms + strip->first + first * stride : NULL;
  for (int64_t phase = 0; phase < strip->period; phase += REALS) {
    Reals factors[GROUP + 1];
    UNROLLED_FOR (int k = 0; k < count; k++) factors[k] = factor(strip, first + k + 1, phase);
    factors[GROUP] = first ? (Reals){0} + 1 : factor(strip, 0, phase);
    FOR_SPOTS(strip, phase, add_terms_at(count, &spot, y, x, terms, stride, factors));
  }
}

static void add_all_terms(const Strip *strip, const Combination *job)
{
  int first = 0;
  for (; first + GROUP <= job->count; first += GROUP) add_terms(GROUP, strip, job, first);
  switch (job->count - first) {
  case 3: add_terms(3, strip, job, first); break;
  case 2: add_terms(2, strip, job, first); break;
  case 1: add_terms(1, strip, job, first); break;
  default:
    if (first == 0) add_terms(0, strip, job, first);
  }
}

static void apply_blocks(const Strip *strip, const Combination *job)
{
  const int64_t columns = strip->part->sweep->columns, rows = strip->part->sweep->rows, block = job->block;
  const Real   *d = (const Real *)job->d + strip->first_row, *y = (const Real *)job->y + strip->first;
  Real         *z = (Real *)job->z + strip->first;
  for (int64_t top = 0; top < strip->rows; top += block)
    for (int64_t row = top; row < top + block; row++)
      if (columns == 1) {
        Real sum = 0;
        for (int64_t j = 0; j < block; j++) sum += d[j * rows + row] * y[top + j];
        z[row] = sum;
      } else
        for (int64_t k = 0; k < columns; k += REALS) {
          const Part lanes = part_of((int)SMALLER(columns - k, REALS));
          Reals      sum   = {0};
          for (int64_t j = 0; j < block; j++) sum += d[j * rows + row] * reals_load_part(lanes, y + (top + j) * columns + k);
          reals_store_part(lanes, z + row * columns + k, sum);
        }
}

typedef struct {
  const Real *y, *d, *given_z, *u;
  Real       *kept_z;
} Finish;

INLINE void finish_at(const Spot *spot, Finish job, Reals sums[COMBINATION_SUMS])
{
  const Reals y = fetch(job.y, spot), z = job.given_z ? fetch(job.given_z, spot) : job.d ? fetch(job.d, spot) * y : y;
  if (job.kept_z) {
    prefetch(job.kept_z + spot->at, spot->ahead);
    put(job.kept_z, spot, z);
  }
  sums[SUM_YY] += y * y;
  sums[SUM_YZ] += y * z;
  if (job.u) sums[SUM_ZU] += z * fetch(job.u, spot);
}

static void combine_strip(const Strip *strip)
{
  const Combination *job = strip->part->job;
  Real               room[LARGEST_STRIP + REALS];
  if (job->factors) add_all_terms(strip, job);
  if (job->block > 1) apply_blocks(strip, job);
  const bool has_z = job->z_is_given || job->block > 1;
  if (!job->sums && (has_z || !job->z)) return;
  const Finish finish = {.y       = (const Real *)job->y + strip->first,
                         .d       = has_z ? NULL : spread(strip, job->d, room),
                         .given_z = has_z ? in_strip(strip, job->z) : NULL,
                         .u       = in_strip(strip, job->u),
                         .kept_z  = has_z ? NULL : in_strip(strip, job->z)};
  for (int64_t phase = 0; phase < strip->period; phase += REALS) {
    Reals sums[COMBINATION_SUMS] = {0};
    FOR_SPOTS(strip, phase, finish_at(&spot, finish, sums));
    if (job->sums)
      UNROLLED_FOR (int k = 0; k < COMBINATION_SUMS; k++) add_to_sum(strip, k, phase, sums[k]);
  }
}

INLINE void turn_at(const Spot *spot, Real *e, Real *p, const Real *z, const Real *d, Reals alpha, Reals beta)
{
  const Reals old = fetch(p, spot), pull = d ? fetch(d, spot) * fetch(z, spot) : fetch(z, spot);
  put(e, spot, fetch(e, spot) + alpha * old);
  put(p, spot, pull + beta * old);
}

static void turn_strip(const Strip *strip)
{
  const Turn *job = strip->part->job;
  Real        room[LARGEST_STRIP + REALS], *e = (Real *)job->e + strip->first, *p = (Real *)job->p + strip->first;
  const Real *z = (const Real *)job->z + strip->first, *d = spread(strip, job->d, room);
  for (int64_t phase = 0; phase < strip->period; phase += REALS) {
    const Reals alpha = factor(strip, 0, phase), beta = factor(strip, 1, phase);
    FOR_SPOTS(strip, phase, turn_at(&spot, e, p, z, d, alpha, beta));
  }
}

INLINE void project_at(int count, const Spot *spot, const Real *x, const Real *basis, int64_t stride, Reals sums[])
{
  const Reals own = fetch(x, spot);
  UNROLLED_FOR (int k = 0; k < count; k++) sums[k] += own * fetch(basis + k * stride, spot);
}

INLINE void project_on(int count, const Strip *strip, const Projection *job, int first)
{
  const int64_t stride = strip->part->sweep->stride;
  const Real   *x = (const Real *)job->x + strip->first, *basis = (const Real *)job->basis + strip->first + first * stride;
  for (int64_t phase = 0; phase < strip->period; phase += REALS) {
    Reals sums[GROUP] = {0};
    FOR_SPOTS(strip, phase, project_at(count, &spot, x, basis, stride, sums));
    UNROLLED_FOR (int k = 0; k < count; k++) add_to_sum(strip, first + k, phase, sums[k]);
  }
}

static void project_strip(const Strip *strip)
{
  const Projection *job   = strip->part->job;
  int               first = 0;
  for (; first + GROUP <= job->count; first += GROUP) project_on(GROUP, strip, job, first);
  for (; first < job->count; first++) project_on(1, strip, job, first);
}

static void run_strips(const PassPart *part, int64_t block, bool backwards, void (*run)(const Strip *))
{
  const int64_t columns = part->sweep->columns, grain = ROW_GRAIN * block;
  const int64_t height = grain * LARGER(STRIP_ENTRIES / (grain * columns), 1), strips = divide_up(part->end - part->begin, height);
  Strip         strip = {.part = part, .ahead = (backwards ? -height : height) * columns * REAL_BYTES, .width = columns + SPARE_COLUMNS};
  for (strip.period = REALS; strip.period % columns != 0;) strip.period += REALS;
  for (int64_t k = 0; k < strips; k++) {
    strip.first_row = part->begin + (backwards ? strips - 1 - k : k) * height;
    strip.rows      = SMALLER(height, part->end - strip.first_row);
    strip.first     = strip.first_row * columns;
    strip.entries   = strip.rows * columns;
    run(&strip);
  }
}

/* It follows a product or a projection, whose last rows are still in cache, so it starts with those. */
static void combine(const PassPart *part)
{
  const Combination *job = part->job;
  run_strips(part, LARGER(job->block, 1), true, combine_strip);
}

static void turn(const PassPart *part)
{
  run_strips(part, 1, false, turn_strip);
}

static void project(const PassPart *part)
{
  run_strips(part, 1, false, project_strip);
}

#ifdef FP32
  #define PASSES ISA_NAME(passes_fp32)
#else
  #define PASSES ISA_NAME(passes_fp64)
#endif

PassKernels PASSES = {[PASS_COMBINE] = combine, [PASS_TURN] = turn, [PASS_PROJECT] = project};
