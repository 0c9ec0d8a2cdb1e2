/* The CPU backend's table and thresholds. */
#include "backends/cpu/cpu.h"
#include "core/memory.h"
#include "core/names.h"
#include <omp.h>

static TileRules tile_rules(const Execution *run)
{
  return (TileRules){
      .short_row       = 48,  /* a row alone needs a few vectors to cover its tile's overhead */
      .longest_sliced  = 255, /* what the format allows */
      .longest_segment = LONGEST_SEGMENT,
      .diagonal_fill   = 0.7f, /* zeros cost bytes, but reading x in order saves more than that */
      /* A vector along a dense row costs the same however few lanes are busy, while a gather costs by the lane. */
      .dense_fill = essla_cpu_kernels(run)->lanes >= 8 ? 0.5f : 0.8f,
  };
}

static void describe(const Execution *run, FILE *output)
{
  (void)fprintf(output, "device: cpu, %s, threads: at most %d\n", essla_isa_names[essla_cpu_isa(run)],
                run->threads ? run->threads : omp_get_max_threads());
}

static EsslaStatus copy(const Execution *run, void *to, const void *from, size_t bytes)
{
  (void)run;
  if (bytes > 0) memcpy(to, from, bytes);
  return ESSLA_OK;
}

static EsslaStatus find_invalid_row(const Execution *run, const Csr *csr, int32_t *row)
{
  (void)run;
  for (*row = 0; *row < csr->rows && csr_row_is_valid(csr, *row);) ++*row;
  return ESSLA_OK;
}

EsslaStatus essla_cpu_backend(const Backend **backend)
{
  static const Backend cpu = {
      .spmm      = &essla_cpu_spmm,
      .spgemm    = &essla_cpu_spgemm,
      .fused     = &essla_cpu_fused,
      .vectors   = &essla_cpu_vectors,
      .multigrid = &essla_cpu_multigrid,
      .precision = &essla_cpu_precision,
      .krylov    = &essla_cpu_krylov,
      /* Packing costs 5 to 15 products and a load 1 to 4, and a packed product saves about half of one. Waiting until that
         much has been lost bounds the regret. Below the size limit, a tile's overhead outweighs the saving. */
      .payback          = {.fewest_entries = 500, .fewest_transposed_entries = 500, .products_per_analysis = 32, .products_per_load = 8},
      .tile_rules       = tile_rules,
      .describe         = describe,
      .allocate         = essla_allocate,
      .release          = free,
      .copy             = copy,
      .find_invalid_row = find_invalid_row,
      .transpose        = essla_cpu_transpose,
      .survey           = essla_cpu_survey,
      .pack_pattern     = essla_cpu_pack_pattern,
      .release_schedule = essla_cpu_release_schedule,
      .load             = essla_cpu_load,
      .values_moved     = essla_cpu_values_moved,
      .apply            = essla_cpu_apply,
      .apply_in_place   = essla_cpu_apply_in_place,
      .apply_transposed_in_place = essla_cpu_apply_transposed_in_place,
  };
  *backend = &cpu;
  return ESSLA_OK;
}
