/* The CPU backend's table and tiles. */
#include "backends/cpu/cpu.h"
#include "core/memory.h"
#include "core/names.h"
#include <math.h>
#include <omp.h>

static TileRules tile_rules(const Execution *run)
{
  return (TileRules){
      .slice_rows      = SLICE_ROWS,
      .short_row       = 48,  /* a row alone needs a few vectors to cover its tile's overhead */
      .longest_sliced  = 255, /* what the format allows */
      .longest_segment = LONGEST_SEGMENT,
      .narrowness      = sqrtf((float)SLICE_ROWS / (float)essla_cpu_kernels(run)->lanes),
  };
}

static void describe(const Execution *run, FILE *output)
{
  (void)fprintf(output, "device: cpu, %s, threads: at most %d\n", essla_isa_names[essla_cpu_isa(run)],
                run->threads ? run->threads : omp_get_max_threads());
}

/* Linux names an Arm CPU by its part number alone. */
static void name_machine(char name[MACHINE_NAME_ROOM])
{
  char  line[256];
  FILE *file = fopen("/proc/cpuinfo", "r");
  (void)snprintf(name, MACHINE_NAME_ROOM, "unknown");
  while (file && fgets(line, sizeof line, file))
    if (sscanf(line, "model name : %127[^\n]", name) == 1 || sscanf(line, "CPU part : %127[^\n]", name) == 1) break;
  for (size_t length = strlen(name); length > 0 && name[length - 1] == ' ';) name[--length] = 0;
  if (file) (void)fclose(file);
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
      .spmm                      = &essla_cpu_spmm,
      .spgemm                    = &essla_cpu_spgemm,
      .fused                     = &essla_cpu_fused,
      .vectors                   = &essla_cpu_vectors,
      .multigrid                 = &essla_cpu_multigrid,
      .cycle                     = &essla_cpu_cycle,
      .precision                 = &essla_cpu_precision,
      .krylov                    = &essla_cpu_krylov,
      .spamm                     = &essla_cpu_spamm,
      .complex_values            = &essla_cpu_complex,
      .device                    = ESSLA_DEVICE_CPU,
      .threads_for               = essla_cpu_threads_for,
      .name_machine              = name_machine,
      .tile_rules                = tile_rules,
      .describe                  = describe,
      .allocate                  = essla_allocate,
      .release                   = free,
      .copy                      = copy,
      .find_invalid_row          = find_invalid_row,
      .transpose                 = essla_cpu_transpose,
      .survey                    = essla_cpu_survey,
      .pack_pattern              = essla_cpu_pack_pattern,
      .release_schedule          = essla_cpu_release_schedule,
      .load                      = essla_cpu_load,
      .values_moved              = essla_cpu_values_moved,
      .apply                     = essla_cpu_apply,
      .apply_in_place            = essla_cpu_apply_in_place,
      .apply_transposed_in_place = essla_cpu_apply_transposed_in_place,
  };
  *backend = &cpu;
  return ESSLA_OK;
}
