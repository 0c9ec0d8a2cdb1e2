#include "model.h"
#include "../core/dense.h"
#include "core/csr.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Sample       rounded;
  long double *bounds;    /* on each entry's change */
  int64_t      counts[4]; /* in the order of EsslaCount */
} Model;

enum { FP64, FP32, FP16, DROPPED };

void spread_values(Sample *sample, int binades)
{
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const uint32_t pair = (uint32_t)(row + 3) * (uint32_t)(sample->column[k] + 3) * 2654435761u >> 12;
      sample->value[k]    = ldexp(sample->value[k], -(int)(pair % (uint32_t)(binades + 1)));
    }
}

void scale_values(Sample *sample, double factor)
{
  for (int32_t k = 0; k < entries_of(sample); k++) sample->value[k] *= factor;
}

void apply_setting(const Subject *subject, Setting setting)
{
  must(essla_matrix_set_precision(subject->matrix, setting.precision));
  must(essla_matrix_set_tolerance(subject->matrix, setting.tolerance));
}

Subject make_rounded(const Sample *sample, Setting setting)
{
  const Subject subject = make_subject(sample);
  apply_setting(&subject, setting);
  return subject;
}

static double size_of(double value)
{
  return isfinite(value) ? fabs(value) : 0;
}

static double with_bits(double value, int bits)
{
  int          exponent;
  const double fraction = frexp(value, &exponent);
  return ldexp(rint(fraction * (1 << bits)), exponent - bits);
}

static int round_adaptive(long double allowed, double *value)
{
  if (!isfinite(*value)) return FP64;
  const double size   = fabs(*value);
  const int    format = size <= allowed              ? DROPPED
                        : size < DBL_MIN             ? FP64
                        : size * 0x1p-11L <= allowed ? FP16
                        : size * 0x1p-24L <= allowed ? FP32
                                                     : FP64;
  const double result = format == DROPPED ? 0 : format == FP64 ? *value : with_bits(*value, format == FP16 ? 11 : 24);
  if (isinf(result)) return FP64;
  *value = result;
  return format;
}

/* fp32's range starts at `least`. */
static int round_to_fp32(long double least, double *value)
{
  if (isfinite(*value)) *value = fabs(*value) < least ? 0 : with_bits(*value, 24);
  return FP32;
}

static Model make_model(const Sample *sample, Setting setting)
{
  const size_t entries = (size_t)entries_of(sample);
  Model        model   = {*sample, zeroed(entries, sizeof(long double)), {0}};
  double      *of_row = zeroed((size_t)sample->rows + (size_t)sample->columns, sizeof(double)), *of_column = of_row + sample->rows,
         largest      = DBL_MIN;
  model.rounded.value = memcpy(zeroed(entries, sizeof(double)), sample->value, entries * sizeof(double));
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      of_row[row]                  = LARGER(of_row[row], size_of(sample->value[k]));
      of_column[sample->column[k]] = LARGER(of_column[sample->column[k]], size_of(sample->value[k]));
      largest                      = LARGER(largest, of_row[row]);
    }
  const bool        single = setting.precision == ESSLA_PRECISION_SINGLE;
  const long double power  = setting.tolerance > 0 ? ldexp(1, ilogb(setting.tolerance)) : 0,
                    least  = ldexpl(FLT_MIN, single ? ilogb(largest) : 0);
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const long double theta  = SMALLER(of_row[row], of_column[sample->column[k]]);
      double           *value  = &model.rounded.value[k];
      int               format = FP64;
      if (setting.precision == ESSLA_PRECISION_ADAPTIVE) {
        model.bounds[k] = setting.tolerance * theta;
        format          = round_adaptive(power * theta, value);
      } else if (single || (setting.precision == ESSLA_PRECISION_MAGNITUDE && fabs(*value) < 1)) {
        model.bounds[k] = LARGER(0x1p-24L * size_of(*value), least);
        format          = round_to_fp32(least, value);
      }
      model.counts[format]++;
    }
  free(of_row);
  return model;
}

/* Against the true matrix, with the signs of x all alike, so that the errors of the entries have a chance to add up. */
static bool obeys_bound(const Subject *subject, const Model *model, EsslaOperation operation)
{
  const Sample *sample = subject->sample;
  const bool    normal = operation == ESSLA_NORMAL;
  const size_t  inputs = (size_t)(normal ? sample->columns : sample->rows), rows = (size_t)(normal ? sample->rows : sample->columns);
  double       *x = zeroed(inputs + rows, sizeof *x), *y = x + inputs;
  struct {
    long double sum, size, bound;
    int         terms;
  } *exact = zeroed(rows, sizeof *exact);
  for (size_t j = 0; j < inputs; j++) x[j] = uniform();
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const int32_t     i   = normal ? row : sample->column[k];
      const long double x_j = x[normal ? sample->column[k] : row];
      exact[i].sum += sample->value[k] * x_j;
      exact[i].size += fabs(sample->value[k]) * x_j;
      exact[i].bound += model->bounds[k] * x_j;
      exact[i].terms++;
    }
  must(multiply(subject, operation, Z_NONE, x, NULL, y));
  size_t i = 0;
  for (; i < rows; i++) {
    const long double summation = exact[i].terms * (DBL_EPSILON * exact[i].size + DBL_TRUE_MIN);
    if (isfinite(exact[i].sum) ? !(fabsl(y[i] - exact[i].sum) <= exact[i].bound + summation) : isfinite(y[i])) break;
  }
  if (i < rows) printf("row %zu is %.17g, further than %Lg from %.17Lg\n", i, y[i], exact[i].bound, exact[i].sum);
  free(x);
  free(exact);
  return i == rows;
}

static bool finish_model(const Subject *subject, Model *model, bool holds)
{
  for (int format = FP64; holds && format <= DROPPED; format++) {
    const int64_t count = count_of(subject, ESSLA_NORMAL, (EsslaCount)(ESSLA_COUNT_FP64_ENTRIES + format));
    holds               = count == model->counts[format];
    if (!holds) printf("format %d has %lld entries, not %lld\n", format, (long long)count, (long long)model->counts[format]);
  }
  free(model->rounded.value);
  free(model->bounds);
  return holds;
}

bool vectors_follow(const Subject *subject, Setting setting, EsslaOperation operation, Addend addend)
{
  Model   model    = make_model(subject->sample, setting);
  Subject modelled = *subject;
  modelled.sample  = &model.rounded;
  return finish_model(subject, &model, product_is_right(&modelled, operation, addend, false) && obeys_bound(subject, &model, operation));
}

bool dense_follows(const Subject *subject, Setting setting, EsslaOperation operation, int columns, EsslaLayout layout)
{
  Model       model    = make_model(subject->sample, setting);
  Subject     modelled = *subject;
  const Trial trial    = {.operation = operation,
                          .columns   = columns,
                          .x.layout  = layout,
                          .y.layout  = layout,
                          .update    = columns % 2 ? ESSLA_ADD : ESSLA_OVERWRITE};
  modelled.sample      = &model.rounded;
  return finish_model(subject, &model, spmm_is_right(&modelled, trial));
}
