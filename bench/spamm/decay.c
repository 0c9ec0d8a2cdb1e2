/* The matrices. Exponential decay has a length at which an error of 1e-6 needs a few percent of the work. Algebraic decay is
   cuSpAMM's, 0.1 / (r^0.1 + 1). */
#include "spamm.h"
#include "tool/matrix_market.h"

#include <math.h>
#include <stdlib.h>

const Decay decays[DECAYS] = {{"exp-1d", 1, false, false},
                              {"exp-3d", 3, false, false},
                              {"alg-1d", 1, true, false},
                              {"alg-3d", 3, true, false},
                              {"exp-1d-signed", 1, false, true}};

typedef struct {
  int32_t at[3];
} Point;

static Point point_of(int64_t index, int dimensions)
{
  Point point = {{0}};
  for (int bit = 0; index >> bit; bit++) point.at[bit % dimensions] |= (int32_t)(index >> bit & 1) << bit / dimensions;
  return point;
}

/* In one dimension the table goes by the distance, and in three by its square. */
void fill_decay(const Decay *decay, int64_t n, double *values)
{
  const bool    is_line = decay->dimensions == 1;
  const double  length  = is_line ? (double)n / 100 : cbrt((double)n) / 80;
  const int64_t entries = is_line ? n : (int64_t)(12 * pow((double)n, 2.0 / 3));
  double       *table   = checked(calloc((size_t)entries, sizeof *table));
  Point        *points  = checked(calloc((size_t)n, sizeof *points));
  for (int64_t k = 0; k < entries; k++) {
    const double distance = is_line ? (double)k : sqrt((double)k);
    table[k]              = decay->is_algebraic ? 0.1 / (pow(distance, 0.1) + 1) : exp(-distance / length);
  }
  for (int64_t k = 0; k < n; k++) points[k] = point_of(k, decay->dimensions);
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++) {
      const int32_t  x = points[i].at[0] - points[j].at[0], y = points[i].at[1] - points[j].at[1], z = points[i].at[2] - points[j].at[2];
      const uint64_t mixed = (uint64_t)(i * n + j) * 0x9e3779b97f4a7c15u, sign = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9u >> 63;
      const double   value = table[is_line ? abs(x) : x * x + y * y + z * z];
      values[i * n + j]    = decay->is_signed && sign ? -value : value;
    }
  free(table);
  free(points);
}

double *read_dense(const char *path, int64_t *n)
{
  FileMatrix file;
  FileError  error;
  if (!matrix_market_read(path, &file, &error)) give_up(error.message);
  if (file.rows != file.columns || file.imaginary) give_up("a matrix with decay must be square and real");
  *n             = file.rows;
  double *values = checked(calloc((size_t)(*n * *n) + 1, sizeof *values));
  for (int64_t row = 0; row < *n; row++)
    for (int32_t k = file.row_start[row]; k < file.row_start[row + 1]; k++) values[row * *n + file.column_index[k]] = file.values[k];
  file_matrix_free(&file);
  return values;
}
