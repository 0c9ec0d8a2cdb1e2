#include "plain.h"
#include "../../bench/families.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Sample empty_sample(int32_t rows, int32_t columns, int64_t room)
{
  return (Sample){rows, columns, zeroed((size_t)rows + 1, sizeof(int32_t)), zeroed((size_t)room, sizeof(int32_t)),
                  zeroed((size_t)room, sizeof(double))};
}

Sample generated(const char *family, int64_t entries)
{
  Csr csr;
  if (family_generate(family, &(FamilyRequest){.nonzeros = entries, .seed = 1}, &csr)) abort();
  return (Sample){csr.rows, csr.columns, csr.row_start, csr.column_index, csr.values};
}

Sample banded(int32_t rows, int32_t columns, int width, int32_t step)
{
  Sample  sample = empty_sample(rows, columns, (int64_t)rows * width);
  int32_t k      = 0;
  for (int32_t row = 0; row < rows; row++) {
    for (int64_t d = 0; d < width && row + d * step < columns; d++, k++) {
      sample.column[k] = (int32_t)(row + d * step);
      sample.value[k]  = 1;
    }
    sample.row_start[row + 1] = k;
  }
  return sample;
}

Sample full(int32_t rows, int32_t columns)
{
  Sample sample = empty_sample(rows, columns, (int64_t)rows * columns);
  for (int32_t row = 0; row <= rows; row++) sample.row_start[row] = row * columns;
  for (int32_t k = 0; k < rows * columns; k++) {
    sample.column[k] = k % columns;
    sample.value[k]  = 1;
  }
  return sample;
}

Sample transposed(const Sample *sample)
{
  Sample result = empty_sample(sample->columns, sample->rows, entries_of(sample));
  for (int32_t k = 0; k < entries_of(sample); k++) result.row_start[sample->column[k]]++;
  for (int32_t row = 0; row < result.rows; row++) result.row_start[row + 1] += result.row_start[row];
  for (int32_t row = sample->rows - 1; row >= 0; row--)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const int32_t place  = --result.row_start[sample->column[k]];
      result.column[place] = row;
      result.value[place]  = sample->value[k];
    }
  return result;
}

int64_t multiplications_of(const Sample *left, const Sample *right)
{
  int64_t count = 0;
  for (int32_t k = 0; k < entries_of(left); k++) count += right->row_start[left->column[k] + 1] - right->row_start[left->column[k]];
  return count;
}

typedef struct {
  long double sum;
  double      magnitude, inherited_slack;
  int         terms;
} Sum;

static int compare_columns(const void *a, const void *b)
{
  return *(const int32_t *)a - *(const int32_t *)b;
}

static int32_t add_up_row(const Sample *left, const Expected *right, int32_t row, Sum *sums, int32_t *columns)
{
  const Sample *b      = &right->sample;
  int32_t       length = 0;
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
    for (int32_t j = b->row_start[left->column[k]]; j < b->row_start[left->column[k] + 1]; j++) {
      Sum *sum = &sums[b->column[j]];
      if (sum->terms++ == 0) columns[length++] = b->column[j];
      sum->sum += (long double)left->value[k] * b->value[j];
      sum->magnitude += fabs(left->value[k] * b->value[j]);
      if (right->slack) sum->inherited_slack += fabs(left->value[k]) * right->slack[j];
    }
  qsort(columns, (size_t)length, sizeof *columns, compare_columns);
  return length;
}

static Expected times(const Sample *left, const Expected *right)
{
  const int32_t columns = right->sample.columns;
  const int64_t room    = (int64_t)fmin((double)multiplications_of(left, &right->sample), (double)left->rows * columns);
  Expected      product = {empty_sample(left->rows, columns, room), zeroed((size_t)room, sizeof(double))};
  Sample       *c       = &product.sample;
  Sum          *sums    = zeroed((size_t)columns, sizeof *sums);
  for (int32_t row = 0; row < left->rows; row++) {
    c->row_start[row + 1] = c->row_start[row] + add_up_row(left, right, row, sums, c->column + c->row_start[row]);
    for (int32_t k = c->row_start[row]; k < c->row_start[row + 1]; k++) {
      Sum *sum         = &sums[c->column[k]];
      c->value[k]      = (double)sum->sum;
      product.slack[k] = (sum->terms + 1) * (DBL_EPSILON * sum->magnitude + DBL_MIN) + sum->inherited_slack;
      *sum             = (Sum){0};
    }
  }
  free(sums);
  return product;
}

static Expected product_of(const Sample *first, const Sample *second, const Sample *third)
{
  if (!third) return times(first, &(Expected){*second, NULL});
  Expected       intermediate = times(second, &(Expected){*third, NULL});
  const Expected product      = times(first, &intermediate);
  free_expected(&intermediate);
  return product;
}

Expected expected_product(EsslaProductType type, const Sample *a, const Sample *b, const Sample *c)
{
  if (type == ESSLA_PRODUCT_AB || type == ESSLA_PRODUCT_ABC) return product_of(a, b, c);
  Sample         transpose = transposed(type == ESSLA_PRODUCT_ATB ? a : b);
  const Expected product   = type == ESSLA_PRODUCT_ATB    ? product_of(&transpose, b, NULL)
                             : type == ESSLA_PRODUCT_ABT  ? product_of(a, &transpose, NULL)
                             : type == ESSLA_PRODUCT_PTAP ? product_of(&transpose, a, b)
                                                          : product_of(b, a, &transpose);
  free_sample(&transpose);
  return product;
}

Sample prolongator(const Sample *a, int rows, int unknowns)
{
  Sample aggregation = full(a->columns, unknowns);
  for (int32_t k = 0; k < entries_of(&aggregation); k++) aggregation.column[k] += k / unknowns / rows * unknowns;
  aggregation.columns     = (a->columns + rows - 1) / rows * unknowns;
  const Expected smoothed = product_of(a, &aggregation, NULL);
  free_sample(&aggregation);
  free(smoothed.slack);
  return smoothed.sample;
}

void free_expected(Expected *expected)
{
  free_sample(&expected->sample);
  free(expected->slack);
}

static bool is_close(double result, double wanted, double slack)
{
  if (isnan(wanted)) return isnan(result);
  return isinf(wanted) ? result == wanted : fabs(result - wanted) <= slack;
}

bool is_as_expected(const Sample *result, const Expected *expected)
{
  const Sample *wanted = &expected->sample;
  if (result->rows != wanted->rows || result->columns != wanted->columns ||
      memcmp(result->row_start, wanted->row_start, ((size_t)wanted->rows + 1) * sizeof(int32_t)) != 0) {
    printf("the rows' lengths differ: %d entries, and %d are wanted\n", entries_of(result), entries_of(wanted));
    return false;
  }
  for (int32_t row = 0; row < wanted->rows; row++)
    for (int32_t k = wanted->row_start[row]; k < wanted->row_start[row + 1]; k++)
      if (result->column[k] != wanted->column[k] || !is_close(result->value[k], wanted->value[k], expected->slack[k])) {
        printf("row %d has %.17g in column %d, not %.17g in column %d\n", row, result->value[k], result->column[k], wanted->value[k],
               wanted->column[k]);
        return false;
      }
  return true;
}
