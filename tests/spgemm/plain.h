/* Plain host arithmetic on samples, to make operands and to judge results by. */
#pragma once
#include "../core/samples.h"
#include <essla_product.h>

/* A matrix, and how far a right answer may be from each of its values. */
typedef struct {
  Sample  sample;
  double *slack;
} Expected;

Sample empty_sample(int32_t rows, int32_t columns, int64_t room);
/* One of the benchmark's families. */
Sample generated(const char *family, int64_t entries);
/* Ones, on `width` diagonals that are `step` columns apart. */
Sample banded(int32_t rows, int32_t columns, int width, int32_t step);
Sample full(int32_t rows, int32_t columns);
Sample transposed(const Sample *sample);
/* A times an aggregation that joins `rows` rows into `unknowns` columns, as in smoothed-aggregation multigrid. */
Sample prolongator(const Sample *a, int rows, int unknowns);

Expected expected_product(EsslaProductType type, const Sample *a, const Sample *b, const Sample *c);
void     free_expected(Expected *expected);
/* Prints the first difference. */
bool is_as_expected(const Sample *result, const Expected *expected);

int64_t multiplications_of(const Sample *left, const Sample *right);
