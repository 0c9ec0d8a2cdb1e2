#include "trial.h"
#include <stdlib.h>
#include <string.h>

Trial start_trial(EsslaProductType type, const Sample *a, const Sample *b, const Sample *c)
{
  Trial trial = {.type = type, .a = make_subject(a)};
  trial.b     = b == a ? trial.a : make_subject(b);
  if (c) trial.c = make_subject(c);
  must(essla_product_create(type, trial.a.matrix, trial.b.matrix, trial.c.matrix, &trial.product));
  return trial;
}

void end_trial(Trial *trial)
{
  if (trial->b.matrix != trial->a.matrix) free_subject(&trial->b);
  free_subject(&trial->a);
  free_subject(&trial->c);
  essla_product_destroy(trial->product);
}

int64_t product_count(const Trial *trial, EsslaProductCount which)
{
  int64_t count = 0;
  must(essla_product_get_count(trial->product, which, &count));
  return count;
}

Sample fetch_result(const Trial *trial, const double *values)
{
  const int64_t entries = product_count(trial, ESSLA_PRODUCT_COUNT_ENTRIES);
  Sample        result  = empty_sample((int32_t)product_count(trial, ESSLA_PRODUCT_COUNT_ROWS),
                                       (int32_t)product_count(trial, ESSLA_PRODUCT_COUNT_COLUMNS), entries);
  const void   *row_start, *column;
  void         *own = NULL;
  must(essla_product_get_csr(trial->product, &row_start, &column, values ? NULL : &own));
  copy_bytes(result.row_start, row_start, ((size_t)result.rows + 1) * sizeof(int32_t));
  copy_bytes(result.column, column, (size_t)entries * sizeof(int32_t));
  copy_bytes(result.value, values ? values : own, (size_t)entries * sizeof(double));
  return result;
}

bool computes_right(const Trial *trial)
{
  must(essla_product_compute(trial->product, NULL));
  Expected   expected = expected_product(trial->type, trial->a.sample, trial->b.sample, trial->c.sample);
  Sample     result   = fetch_result(trial, NULL);
  const bool right    = is_as_expected(&result, &expected);
  free_sample(&result);
  free_expected(&expected);
  return right;
}

bool have_same_bits(const Sample *first, const Sample *second)
{
  const size_t entries = (size_t)entries_of(first);
  return memcmp(first->row_start, second->row_start, ((size_t)first->rows + 1) * sizeof(int32_t)) == 0 &&
         memcmp(first->column, second->column, entries * sizeof(int32_t)) == 0 &&
         memcmp(first->value, second->value, entries * sizeof(double)) == 0;
}

int64_t described_count(const Trial *trial, const char *label)
{
  char  description[4096] = {0};
  FILE *output            = fmemopen(description, sizeof description - 1, "w");
  must(essla_product_describe(trial->product, output));
  (void)fclose(output);
  const char *found = strstr(description, label);
  return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}
