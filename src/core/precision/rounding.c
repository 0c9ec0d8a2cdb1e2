/* Rounding a matrix's values, and loading them into its packed copy. */
#include "core/error.h"
#include "core/memory.h"
#include "core/precision/precision.h"
#include "core/precision/runs.h"
#include "core/solve/vectors.h"
#include <math.h>

enum { FP16_LARGEST_EXPONENT = 15, FP32_LARGEST_EXPONENT = 127 };

EsslaStatus essla_start_rounding(EsslaMatrix *matrix)
{
  if (matrix->rounding) return ESSLA_OK;
  TRY(essla_allocate(sizeof *matrix->rounding, &matrix->rounding));
  *matrix->rounding = (Rounding){0};
  return ESSLA_OK;
}

void essla_forget_rounded_values(EsslaMatrix *matrix)
{
  if (matrix->rounding) matrix->rounding->is_counted = matrix->rounding->twin_is_current = false;
}

/* After the plans. */
void essla_drop_rounding(EsslaMatrix *matrix)
{
  if (matrix->rounding) matrix->backend->release(matrix->rounding->run_start);
  free(matrix->rounding);
  matrix->rounding = NULL;
}

bool essla_matrix_has_runs(const EsslaMatrix *matrix)
{
  return matrix->rounding && matrix->rounding->run_start;
}

EsslaStatus essla_matrix_set_runs(EsslaMatrix *matrix, int32_t runs, const int32_t *run_start)
{
  const Backend *backend = matrix->backend;
  const size_t   bytes   = ((size_t)runs + 1) * sizeof *run_start;
  int32_t       *copy;
  TRY(essla_start_rounding(matrix));
  TRY(backend->allocate(bytes, &copy));
  const EsslaStatus status = backend->copy(&matrix->run, copy, run_start, bytes);
  backend->release(status == ESSLA_OK ? matrix->rounding->run_start : copy);
  TRY(status);
  matrix->rounding->runs      = runs;
  matrix->rounding->run_start = copy;
  essla_forget_values(matrix);
  return ESSLA_OK;
}

static EsslaStatus make_rule(EsslaMatrix *matrix, Rule *rule)
{
  double largest = 0;
  if (matrix->precision == ESSLA_PRECISION_SINGLE) TRY(essla_largest_value(matrix, &largest));
  /* No two doubles are further apart than the exponents go, so that stands for a tolerance of zero. */
  *rule = (Rule){matrix->precision, matrix->tolerance > 0 ? ilogb(matrix->tolerance) : -2 * EXPONENTS, essla_single_scale(largest)};
  return ESSLA_OK;
}

/* Of running totals by exponent, the values that are normal in a format once they are multiplied by 2^shift. */
static int64_t count_in_range(const int32_t *totals, int largest_exponent, int shift)
{
  const int below = EXPONENT_OF_ONE - largest_exponent - shift, last = EXPONENT_OF_ONE + largest_exponent - shift;
  return totals[LARGER(0, SMALLER(last, EXPONENTS - 1))] - totals[LARGER(0, SMALLER(below, EXPONENTS - 1))];
}

/* The shifts that lose no bit of any value, and take none further beyond fp32's range, where a product might overflow. */
static Limits safe_shifts(const Histogram *histogram)
{
  int lowest = EXPONENTS - 1, highest = 0;
  for (int format = FORMAT_FP16; format < FORMATS; format++)
    for (int field = 0; field < EXPONENTS - 1; field++)
      if (histogram->by_exponent[format][field] > 0) {
        lowest  = SMALLER(lowest, field);
        highest = LARGER(highest, field);
      }
  const int up = EXPONENT_OF_ONE + FP32_LARGEST_EXPONENT - highest;
  return (Limits){LARGER(SMALLER(1 - lowest, 0), 1 - EXPONENT_OF_ONE), SMALLER(LARGER(up, 0), EXPONENT_OF_ONE - 1)};
}

/* Takes the scale at which the most values fit fp32, then the most fit fp16, and then the one nearest to 1. Spoils the histogram. */
static void choose_scale(Histogram *histogram, int64_t entries, Rounding *rounding)
{
  const Limits shifts = safe_shifts(histogram);
  int32_t     *fp16 = histogram->by_exponent[FORMAT_FP16], *fp32 = histogram->by_exponent[FORMAT_FP32];
  for (int field = 1; field < EXPONENTS; field++) {
    fp32[field] += fp32[field - 1] + fp16[field];
    fp16[field] += fp16[field - 1];
  }
  int64_t most_fp32 = -1, most_fp16 = -1;
  int     best = 0;
  for (int shift = shifts.fewest; shift <= shifts.most; shift++) {
    const int64_t in_fp32 = count_in_range(fp32, FP32_LARGEST_EXPONENT, shift),
                  in_fp16 = count_in_range(fp16, FP16_LARGEST_EXPONENT, shift);
    const bool better = in_fp32 != most_fp32 ? in_fp32 > most_fp32 : in_fp16 != most_fp16 ? in_fp16 > most_fp16 : abs(shift) < abs(best);
    if (!better) continue;
    best      = shift;
    most_fp32 = in_fp32;
    most_fp16 = in_fp16;
  }
  const int64_t zeros               = histogram->by_exponent[FORMAT_DROPPED][0];
  rounding->scale                   = best ? ldexp(1, best) : 0;
  rounding->by_need[FORMAT_DROPPED] = zeros;
  rounding->by_need[FORMAT_FP16]    = most_fp16;
  rounding->by_need[FORMAT_FP32]    = most_fp32 - most_fp16;
  rounding->by_need[FORMAT_FP64]    = entries - most_fp32 - zeros;
}

/* Fills an array like the matrix's values, and counts them. */
EsslaStatus essla_round_values(EsslaMatrix *matrix, double *rounded)
{
  const Backend *backend  = matrix->backend;
  Rounding      *rounding = matrix->rounding;
  Csr            csr      = matrix->operands[ESSLA_NORMAL].csr;
  if (rounding->run_start) {
    csr.rows      = rounding->runs;
    csr.row_start = rounding->run_start;
  }
  const size_t bytes = ((size_t)csr.rows + (size_t)csr.columns) * sizeof(uint64_t);
  Rule         rule;
  Histogram    histogram;
  uint64_t    *norms;
  TRY(make_rule(matrix, &rule));
  TRY(backend->allocate(bytes, &norms));
  EsslaStatus status = backend->vectors->zero(&matrix->run, norms, bytes);
  if (status == ESSLA_OK) status = backend->precision->round(&matrix->run, &csr, &rule, norms, rounded, &histogram);
  backend->release(norms);
  TRY(status);
  for (int format = 0; format < FORMATS; format++) rounding->by_rule[format] = histogram.by_rule[format];
  choose_scale(&histogram, csr.entries, rounding);
  rounding->is_counted = true;
  return ESSLA_OK;
}

/* The plan stores the rounded values, but watches the caller's. */
EsslaStatus essla_load_part(const EsslaMatrix *matrix, const Csr *part, const double *rounded, Plan *plan)
{
  Csr from    = *part;
  from.value  = rounded;
  plan->scale = matrix->rounding->scale;
  TRY(matrix->backend->load(&matrix->run, &from, plan));
  return matrix->backend->precision->watch(&matrix->run, part, plan);
}

/* The operand's plan is of the whole matrix before, and may be of a part after. */
EsslaStatus essla_load_rounded(EsslaMatrix *matrix, EsslaOperation operation)
{
  Operand *operand = &matrix->operands[operation];
  double  *rounded;
  TRY(essla_start_rounding(matrix));
  TRY(matrix->backend->allocate((size_t)operand->csr.entries * sizeof *rounded, &rounded));
  EsslaStatus status = essla_round_values(matrix, rounded);
  if (status == ESSLA_OK) status = essla_load_part(matrix, &operand->csr, rounded, &operand->plan);
  if (status == ESSLA_OK) status = essla_split_if_faster(matrix, operation, rounded);
  matrix->backend->release(rounded);
  return status;
}
