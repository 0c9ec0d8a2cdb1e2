/* Rounding a matrix, and cutting it into parts. */
#include "core/precision/backend.h"
#include "backends/cpu/cpu.h"

static void raise_norm(uint64_t *norm, uint64_t magnitude) /* NOLINT(readability-non-const-parameter): the exchange writes it */
{
  uint64_t seen = __atomic_load_n(norm, __ATOMIC_RELAXED);
  while (seen < magnitude && !__atomic_compare_exchange_n(norm, &seen, magnitude, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) continue;
}

static void measure_rows(Csr csr, Range rows, uint64_t *row_norms, uint64_t *column_norms)
{
  for (int32_t row = rows.begin; row < rows.end; row++) {
    uint64_t norm = 0;
    for (int32_t k = csr.row_start[row], end = csr.row_start[row + 1]; k < end; k++) {
      const uint64_t magnitude = finite_magnitude(csr.value[k]);
      norm                     = LARGER(norm, magnitude);
      raise_norm(&column_norms[csr.column[k]], magnitude);
    }
    row_norms[row] = norm;
  }
}

static void round_rows(Csr csr, Range rows, Rule rule, const uint64_t *norms, double *rounded, Histogram *total)
{
  const uint64_t *column_norms = norms + csr.rows;
  Histogram       own          = {0};
  for (int32_t row = rows.begin; row < rows.end; row++)
    for (int32_t k = csr.row_start[row], end = csr.row_start[row + 1]; k < end; k++) {
      const Rounded entry = round_entry(&rule, SMALLER(norms[row], column_norms[csr.column[k]]), csr.value[k]);
      rounded[k]          = entry.value;
      own.by_rule[entry.format]++;
      own.by_exponent[format_of_significand(entry.value)][exponent_field(bits_of(entry.value))]++;
    }
#pragma omp critical(essla_histogram)
  for (int format = 0; format < FORMATS; format++) {
    total->by_rule[format] += own.by_rule[format];
    for (int field = 0; field < EXPONENTS; field++) total->by_exponent[format][field] += own.by_exponent[format][field];
  }
}

static EsslaStatus round_values(const Execution *run, const Csr *csr, const Rule *rule, uint64_t *norms, double *rounded,
                                Histogram *histogram)
{
  const int threads = essla_cpu_threads(run, csr);
  *histogram        = (Histogram){0};
  if (rule->precision == ESSLA_PRECISION_ADAPTIVE) {
#pragma omp parallel for schedule(static) num_threads(threads)
    for (int t = 0; t < threads; t++) measure_rows(*csr, essla_cpu_rows_of_thread(csr, t, threads), norms, norms + csr->rows);
  }
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int t = 0; t < threads; t++) round_rows(*csr, essla_cpu_rows_of_thread(csr, t, threads), *rule, norms, rounded, histogram);
  return ESSLA_OK;
}

static EsslaStatus watch(const Execution *run, const Csr *csr, Plan *plan)
{
  (void)run;
  start_watch(&((Schedule *)plan->schedule)->watch, csr);
  return ESSLA_OK;
}

static EsslaStatus find_formats(const Execution *run, const Csr *csr, const Plan *plan, uint8_t *formats, int32_t counts[FORMATS])
{
  memset(counts, 0, FORMATS * sizeof *counts);
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads(run, csr)) reduction(+ : counts[:FORMATS])
  for (int32_t row = 0; row < csr->rows; row++) find_formats_in_row(csr, plan, row, 0, 1, formats, counts);
  return ESSLA_OK;
}

static bool is_selected(const Selection *selection, uint8_t format)
{
  return format >= selection->narrowest && format <= selection->widest;
}

static EsslaStatus select_entries(const Execution *run, const Csr *csr, const uint8_t *formats, const Selection *selection)
{
  int32_t *row_start = selection->row_start;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads(run, csr))
  for (int32_t row = 0; row < csr->rows; row++) {
    int32_t length = 0;
    for (int32_t k = csr->row_start[row]; k < csr->row_start[row + 1]; k++) length += is_selected(selection, formats[k]);
    row_start[row + 1] = length;
  }
  row_start[0] = 0;
  for (int32_t row = 0; row < csr->rows; row++) row_start[row + 1] += row_start[row];
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads(run, csr))
  for (int32_t row = 0; row < csr->rows; row++)
    for (int32_t k = csr->row_start[row], place = row_start[row], end = row_start[row + 1]; place < end; k++) {
      selection->column[place] = csr->column[k]; /* the next entry overwrites one that is not selected */
      selection->source[place] = csr_value_place(csr, k);
      place += is_selected(selection, formats[k]);
    }
  return ESSLA_OK;
}

const PrecisionBackend essla_cpu_precision = {
    .round        = round_values,
    .watch        = watch,
    .find_formats = find_formats,
    .select       = select_entries,
};
