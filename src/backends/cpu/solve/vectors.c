/* The plain vector work of solvers. Memory limits all of it, so the compiler's baseline vectors are enough. */
#include "core/solve/vectors.h"
#include "backends/cpu/cpu.h"
#include <math.h>

/* Rows that a thread takes through all columns while they are in its first-level cache. */
enum { STRIP_ROWS = 128 };

static EsslaStatus zero(const Execution *run, void *memory, size_t bytes)
{
  (void)run;
  if (bytes > 0) memset(memory, 0, bytes);
  return ESSLA_OK;
}

INLINE double read_as(bool narrow, const void *values, int64_t place)
{
  return narrow ? ((const float *)values)[place] : ((const double *)values)[place];
}

INLINE void blend_column(bool narrow_x, bool narrow_y, int64_t x_stride, int64_t y_stride, const Blend *job, int64_t column, int64_t begin,
                         int64_t end)
{
  const double  gain = job->gain * (job->column_gains ? job->column_gains[column] : 1), keep = job->keep;
  const int64_t x_first = column * job->x.column_stride, y_first = column * job->y.column_stride;
  const void   *x = job->x.values, *d = job->d;
  void         *y = job->y.values;
#pragma omp simd
  for (int64_t row = begin; row < end; row++) {
    const int64_t place = y_first + row * y_stride;
    double        value = gain * read_as(narrow_x, x, x_first + row * x_stride);
    if (d) value *= read_as(narrow_y, d, row);
    if (keep != 0) value += keep * read_as(narrow_y, y, place);
    if (narrow_y) ((float *)y)[place] = (float)value;
    else ((double *)y)[place] = value;
  }
}

INLINE void blend_strip(bool narrow_x, bool narrow_y, const Blend *job, int64_t begin, int64_t end)
{
  for (int64_t column = 0; column < job->columns; column++)
    if (job->x.row_stride == 1 && job->y.row_stride == 1) blend_column(narrow_x, narrow_y, 1, 1, job, column, begin, end);
    else blend_column(narrow_x, narrow_y, job->x.row_stride, job->y.row_stride, job, column, begin, end);
}

static EsslaStatus blend(const Execution *run, const Blend *job)
{
  const bool narrow_x = job->x_scalar == ESSLA_SCALAR_FLOAT32, narrow_y = job->y_scalar == ESSLA_SCALAR_FLOAT32;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, job->rows * job->columns))
  for (int64_t begin = 0; begin < job->rows; begin += STRIP_ROWS) {
    const int64_t end = SMALLER(begin + STRIP_ROWS, job->rows);
    if (narrow_x && narrow_y) blend_strip(true, true, job, begin, end);
    else if (narrow_x) blend_strip(true, false, job, begin, end);
    else if (narrow_y) blend_strip(false, true, job, begin, end);
    else blend_strip(false, false, job, begin, end);
  }
  return ESSLA_OK;
}

static EsslaStatus gather(const Execution *run, int32_t count, const int32_t *row, size_t bytes, const void *from, void *to)
{
  (void)run;
  for (size_t k = 0; k < (size_t)count; k++)
    for (size_t byte = 0; byte < bytes; byte += 4)
      memcpy((char *)to + k * bytes + byte, (const char *)from + (size_t)row[k] * bytes + byte, 4);
  return ESSLA_OK;
}

INLINE double dot_of_range(bool narrow, const void *x, const void *y, int64_t begin, int64_t end)
{
  enum { CHAINS = 8 }; /* enough to hide the latency of an addition */
  double sums[CHAINS] = {0}, sum = 0;
  for (; begin + CHAINS <= end; begin += CHAINS)
    for (int k = 0; k < CHAINS; k++) sums[k] += read_as(narrow, x, begin + k) * read_as(narrow, y, begin + k);
  for (; begin < end; begin++) sum += read_as(narrow, x, begin) * read_as(narrow, y, begin);
  for (int k = 0; k < CHAINS; k++) sum += sums[k];
  return sum;
}

static EsslaStatus dot(const Execution *run, EsslaScalarType scalar, int64_t rows, const void *x, const void *y, double *scratch,
                       double *sum)
{
  const int parts = SMALLER(essla_cpu_threads_for(run, rows), REDUCTION_ROOM);
#pragma omp parallel for schedule(static) num_threads(parts)
  for (int part = 0; part < parts; part++) {
    const int64_t begin = rows * part / parts, end = rows * (part + 1) / parts;
    scratch[part] = scalar == ESSLA_SCALAR_FLOAT32 ? dot_of_range(true, x, y, begin, end) : dot_of_range(false, x, y, begin, end);
  }
  *sum = 0;
  for (int part = 0; part < parts; part++) *sum += scratch[part];
  return ESSLA_OK;
}

/* Magnitudes are ordered as their bits are. A line seldom holds a new record, and one subtraction for each value tells. */
static EsslaStatus largest(const Execution *run, int64_t count, const double *values, double *found)
{
  enum { LINE = 8, AHEAD = 512 };
  double most = 0;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, count)) reduction(max : most)
  for (int64_t first = 0; first < count; first += LINE) {
    const uint64_t record  = most > 0 ? bits_of(most) : 0; /* a thread starts from minus infinity */
    uint64_t       borrows = UINT64_MAX;
    __builtin_prefetch(values + first + AHEAD, 0, 2);
    if (first + LINE <= count) {
      borrows = 0;
      for (int k = 0; k < LINE; k++) borrows |= record - (bits_of(values[first + k]) & INT64_MAX);
    }
    for (int64_t k = first; borrows > INT64_MAX && k < SMALLER(first + LINE, count); k++)
      if (isfinite(values[k]) && fabs(values[k]) > most) most = fabs(values[k]);
  }
  *found = most;
  return ESSLA_OK;
}

const VectorBackend essla_cpu_vectors = {.zero = zero, .blend = blend, .gather = gather, .dot = dot, .largest = largest};
