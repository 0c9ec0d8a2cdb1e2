/* What a matrix tells about its rounding. */
#include "core/names.h"
#include "core/precision/precision.h"

/* The entries that the rule gives a format. */
static int64_t entries_in_format(const EsslaMatrix *matrix, Format format)
{
  const Operand *operands = matrix->operands;
  if (matrix->rounding && matrix->rounding->is_counted) return matrix->rounding->by_rule[format];
  const bool single =
      matrix->precision == ESSLA_PRECISION_SINGLE && (operands[ESSLA_NORMAL].is_loaded || operands[ESSLA_TRANSPOSE].is_loaded);
  return format == (single ? FORMAT_FP32 : FORMAT_FP64) ? operands[ESSLA_NORMAL].csr.entries : 0;
}

int64_t essla_rounded_entries(const EsslaMatrix *matrix, EsslaCount which)
{
  return matrix->scalar == ESSLA_SCALAR_FLOAT64 ? entries_in_format(matrix, (Format)(ESSLA_COUNT_DROPPED_ENTRIES - which)) : 0;
}

static void describe_bound(const EsslaMatrix *matrix, FILE *output)
{
  (void)fputs("  bound: row i errs by at most the sum over its entries of |x_j| times ", output);
  if (matrix->precision == ESSLA_PRECISION_ADAPTIVE) (void)fprintf(output, "%g max_k |a_ik|\n", matrix->tolerance);
  else if (matrix->precision == ESSLA_PRECISION_SINGLE) (void)fputs("the larger of 2^-24 |a_ij| and 2^-126 max |A|\n", output);
  else (void)fputs("the larger of 2^-24 |a_ij| and 2^-126\n", output);
}

static void describe_shares(const EsslaMatrix *matrix, FILE *output)
{
  static const char *const names[FORMATS] = {"dropped", "fp16", "fp32", "fp64"};
  const double             entries        = matrix->operands[ESSLA_NORMAL].csr.entries;
  (void)fputs("  by the rule:", output);
  for (int format = FORMAT_FP64; format >= 0; format--)
    (void)fprintf(output, " %.1f%% %s%c", 100 * (double)entries_in_format(matrix, (Format)format) / entries, names[format],
                  format ? ',' : '\n');
}

void essla_describe_precision(const EsslaMatrix *matrix, FILE *output)
{
  if (matrix->precision == ESSLA_PRECISION_EXACT) return;
  const Operand *operands = matrix->operands;
  (void)fprintf(output, "precision: %s", essla_precision_names[matrix->precision]);
  if (matrix->precision == ESSLA_PRECISION_ADAPTIVE) (void)fprintf(output, ", tolerance %g", matrix->tolerance);
  (void)fputs(is_rounded(matrix) ? "\n" : "; but products are exact, because packing is switched off\n", output);
  if (!is_rounded(matrix)) return;
  describe_bound(matrix, output);
  if (operands[ESSLA_NORMAL].is_loaded || operands[ESSLA_TRANSPOSE].is_loaded || (matrix->rounding && matrix->rounding->is_counted))
    describe_shares(matrix, output);
  if (dense_worker(matrix) != matrix)
    (void)fprintf(output, "  products with dense matrices keep the rounded values in fp64: %lld bytes\n",
                  (long long)operands[ESSLA_NORMAL].csr.entries * (long long)sizeof(double));
}

void essla_describe_storage(const EsslaMatrix *matrix, EsslaOperation operation, FILE *output)
{
  const Operand *operand = &matrix->operands[operation];
  const Split   *split   = split_of(matrix, operation);
  const double   entries = operand->csr.entries, in_fp64 = entries * (double)sizeof(double);
  const int64_t  bytes = operand->plan.value_bytes + (split ? split->wide_plan.value_bytes : 0);
  (void)fprintf(output, "  the values take %lld bytes, which saves %.0f of the %.0f in fp64\n", (long long)bytes, in_fp64 - (double)bytes,
                in_fp64);
  if (split) {
    const double narrow = split->parts[NARROW_PART].entries, wide = split->parts[WIDE_PART].entries;
    (void)fprintf(output, "  split: %.1f%% of the entries are left out, and %.1f%% are in a wider part of their own\n",
                  100 * (entries - narrow - wide) / entries, 100 * wide / entries);
  } else if (matrix->precision != ESSLA_PRECISION_SINGLE)
    (void)fputs("  not split, as that would not be faster: a tile is as wide as its widest value, and a dropped one is a zero\n", output);
}
