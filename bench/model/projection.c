/* Weak scaling, as the model projects it. docs/model.md lists the assumptions. */
#include "model.h"

#include <math.h>

enum { RANK_EDGE = 64, SHRINKING = 27, ROWS_PER_RANK = 500, COARSEST_ROWS = 200, NEIGHBOURS = 26, DOUBLED_LEVELS = 3 };

/* Of a level: four with its matrix, and its two transfers, which together are about one more. */
static const double PRODUCTS_IN_VISIT = 5;
static const double MESSAGE_SECONDS = 2e-6, BYTE_SECONDS = 1e-10;

static double local_seconds(double rows, EsslaPrecision precision)
{
  Csr           csr;
  EsslaMatrix  *matrix;
  EsslaForecast forecast;
  const char   *cause = family_generate("var27", &(FamilyRequest){(int64_t)(27 * rows), 1, NULL}, &csr);
  if (cause) give_up(cause);
  must(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix));
  must(essla_matrix_set_threads(matrix, 1));
  must(essla_matrix_set_precision(matrix, precision));
  must(essla_matrix_set_kernel(matrix, rows < pow(RANK_EDGE, 3) ? ESSLA_KERNEL_SLICED : ESSLA_KERNEL_AUTO));
  must(essla_matrix_set_csr(matrix, csr.rows, csr.columns, csr.row_start, csr.column_index, csr.values));
  must(essla_matrix_forecast(matrix, ESSLA_NORMAL, &forecast));
  const double seconds = forecast.candidates[forecast.chosen].seconds * rows / csr.rows;
  essla_matrix_destroy(matrix);
  csr_free(&csr);
  return seconds;
}

/* A rank's rows are a cube, which meets as many others as there are. */
static double product_seconds(double rows, double ranks, EsslaPrecision precision)
{
  const double share = fmin(ranks - 1, NEIGHBOURS) / NEIGHBOURS, ghosts = pow(cbrt(rows) + 2, 3) - rows;
  const double bytes = ghosts * (double)(precision == ESSLA_PRECISION_SINGLE ? sizeof(float) : sizeof(double));
  return local_seconds(rows, precision) + share * (NEIGHBOURS * MESSAGE_SECONDS + bytes * BYTE_SECONDS);
}

static double cycle_seconds(double ranks, int *levels)
{
  double seconds = 0, visits = 1, rows = ranks * pow(RANK_EDGE, 3);
  for (*levels = 1; rows > COARSEST_ROWS; ++*levels) {
    const double holders = fmax(fmin(ranks, floor(rows / ROWS_PER_RANK)), 1);
    if (*levels > 2 && *levels <= 2 + DOUBLED_LEVELS) visits *= 2;
    seconds += visits * PRODUCTS_IN_VISIT * product_seconds(rows / holders, holders, ESSLA_PRECISION_SINGLE);
    rows /= SHRINKING;
  }
  return seconds;
}

void print_projection(void)
{
  double alone[2] = {0};
  printf("| Ranks | SpMV, ms | efficiency | Levels | Cycle, ms | efficiency |\n|---|---|---|---|---|---|\n");
  for (int ranks = 1, levels; ranks <= 10000; ranks *= 10) {
    const double product = product_seconds(pow(RANK_EDGE, 3), ranks, ESSLA_PRECISION_EXACT), cycle = cycle_seconds(ranks, &levels);
    if (ranks == 1) {
      alone[0] = product;
      alone[1] = cycle;
    }
    printf("| %d | %.2f | %.0f%% | %d | %.1f | %.0f%% |\n", ranks, 1e3 * product, 100 * alone[0] / product, levels, 1e3 * cycle,
           100 * alone[1] / cycle);
  }
}
