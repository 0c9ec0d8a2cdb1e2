/* SpAMM's work on values, patch by patch. A patch of the result is summed in the second-level cache, and written once. */
#include "backends/cpu/spamm/kernels.h"
#include "backends/cpu/spamm/spamm.h"

/* Neighbours in a row, whose tiles a dense matrix has in long lines. */
enum { PATCHES_TOGETHER = 16 };

static const SpammKernels *kernels_for(const Workshop *shop)
{
  const bool wide = shop->scalar == ESSLA_SCALAR_FLOAT64;
  switch (essla_cpu_isa(&shop->run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return wide ? &essla_spamm_kernels_fp64_avx512 : &essla_spamm_kernels_fp32_avx512;
  case ESSLA_ISA_AVX2: return wide ? &essla_spamm_kernels_fp64_avx2 : &essla_spamm_kernels_fp32_avx2;
#endif
  default: return wide ? &essla_spamm_kernels_fp64_baseline : &essla_spamm_kernels_fp32_baseline;
  }
}

/* A measurement has no `to`. */
typedef struct {
  const SpammKernels *kernels;
  const Place        *from, *to;
  Patch              *patches;
  int32_t             count;
} Walk;

static void walk_patches(const void *context, int64_t item)
{
  const Walk *walk  = context;
  Patch      *first = walk->patches + item * PATCHES_TOGETHER, *end = walk->patches + SMALLER((item + 1) * PATCHES_TOGETHER, walk->count);
  for (int row = 0; row < PATCH_TILES; row += PATCH_SIDE)
    for (Patch *patch = first; patch < end; patch++)
      for (int t = row; t < row + PATCH_SIDE; t++) {
        const TileView source = view_of(walk->from, patch, t);
        if (!walk->to) patch->norm[t] = walk->kernels->norm(walk->from->values, source);
        else if (patch->slot[t] != NO_SLOT) walk->kernels->copy(walk->from->values, source, walk->to->values, view_of(walk->to, patch, t));
      }
}

static EsslaStatus move(Workshop *shop, const Place *from, const Place *to, const Patch *patches, int32_t count)
{
  const Walk walk = {kernels_for(shop), from, to, (Patch *)patches, count};
  essla_cpu_run_items(shop, walk_patches, &walk, divide_up(count, PATCHES_TOGETHER), (int64_t)count * TILE_VALUES);
  return ESSLA_OK;
}

static EsslaStatus measure(Workshop *shop, const Place *place, Patch *patches, int32_t count)
{
  return move(shop, place, NULL, patches, count);
}

typedef struct {
  char   *values;
  int64_t lines, length, stride; /* in bytes */
} Lines;

static void clear_lines(const void *context, int64_t item)
{
  const Lines *all = context;
  for (int64_t line = item * PATCH_EDGE; line < SMALLER((item + 1) * PATCH_EDGE, all->lines); line++)
    memset(all->values + line * all->stride, 0, (size_t)all->length);
}

static EsslaStatus clear(Workshop *shop, const Place *dense)
{
  const Place   rows  = by_lines(*dense);
  const int64_t bytes = scalar_bytes(shop->scalar);
  const Lines   lines = {rows.values, rows.rows, rows.columns * bytes, rows.row_stride * bytes};
  if (rows.columns > 0) essla_cpu_run_items(shop, clear_lines, &lines, patches_in(rows.rows), rows.rows * rows.columns);
  return ESSLA_OK;
}

typedef struct {
  const SpammKernels *kernels;
  const Sweep        *plan;
  const Place        *result;
  int64_t             tile_bytes;
} Job;

/* The first from `*place` on that keeps anything, or else an empty one. */
static Layer next_layer(const Sweep *plan, int64_t *place, int64_t end)
{
  Layer layer = {.kept = 0};
  for (; *place < end && !layer.kept; ++*place) {
    const PatchPair pair = plan->pairs[*place / PATCH_SIDE];
    layer = layer_of(&plan->left.patches[pair.left], &plan->right.patches[pair.right], (int)(*place % PATCH_SIDE), plan->threshold);
  }
  return layer;
}

static void multiply_layer(const Job *job, const Layer *layer, const Layer *next, char *sums)
{
  const char *left = job->plan->left.values, *right = job->plan->right.values, *later[2 * PATCH_SIDE];
  int         waiting = 0;
  for (int n = 0; n < PATCH_SIDE; n++) {
    if (has_row(next->kept, n)) later[waiting++] = left + next->left[n] * job->tile_bytes;
    if (has_column(next->kept, n)) later[waiting++] = right + next->right[n] * job->tile_bytes;
  }
  for (uint32_t rest = layer->kept, done = 0; rest; done++) {
    const int tile = __builtin_ctz(rest);
    rest &= rest - 1;
    const Layer *following = rest || !next->kept ? layer : next;
    const char  *soon      = right + following->right[__builtin_ctz(rest ? rest : following->kept) % PATCH_SIDE] * job->tile_bytes;
    job->kernels->multiply_add(left + layer->left[tile / PATCH_SIDE] * job->tile_bytes,
                               right + layer->right[tile % PATCH_SIDE] * job->tile_bytes, sums + tile * job->tile_bytes,
                               (Upcoming){soon, (int)done < waiting ? later[done] : soon});
  }
}

static void multiply_patch(const void *context, int64_t item)
{
  const Job        *job   = context;
  const Patch      *patch = &job->plan->result.patches[item];
  const int64_t     end   = (int64_t)job->plan->first_pair[item + 1] * PATCH_SIDE;
  int64_t           place = (int64_t)job->plan->first_pair[item] * PATCH_SIDE;
  _Alignas(64) char sums[sizeof(double) * PATCH_TILES * TILE_VALUES];
  for (int t = 0; t < PATCH_TILES; t++)
    if (patch->slot[t] != NO_SLOT) memset(sums + t * job->tile_bytes, 0, (size_t)job->tile_bytes);
  for (Layer layer = next_layer(job->plan, &place, end), next; layer.kept; layer = next) {
    next = next_layer(job->plan, &place, end);
    multiply_layer(job, &layer, &next, sums);
  }
  for (int64_t t = 0; t < PATCH_TILES; t++)
    if (patch->slot[t] != NO_SLOT)
      job->kernels->copy(sums, (TileView){t * TILE_VALUES, TILE_EDGE, 1, TILE_EDGE, TILE_EDGE}, job->result->values,
                         view_of(job->result, patch, (int)t));
}

static EsslaStatus multiply(Workshop *shop, const Sweep *plan, const Place *result)
{
  const Job job = {kernels_for(shop), plan, result, (int64_t)scalar_bytes(shop->scalar) * TILE_VALUES};
  essla_cpu_run_items(shop, multiply_patch, &job, plan->result.count, (int64_t)plan->pair_count * PATCH_TILES * TILE_VALUES);
  return ESSLA_OK;
}

const SpammBackend essla_cpu_spamm = {.sweep    = essla_cpu_sweep,
                                      .scan     = essla_cpu_scan,
                                      .sort     = essla_cpu_sort_pairs,
                                      .measure  = measure,
                                      .move     = move,
                                      .clear    = clear,
                                      .multiply = multiply};
