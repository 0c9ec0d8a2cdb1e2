/* The vector work that solvers ask of a device, against plain loops. */
#include "../core/samples.h"
#include "core/matrix.h"
#include "core/scalar.h"
#include "core/solve/vectors.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

static const VectorBackend *vectors;
static Execution            run;

/* Random numbers that either type holds, on both sides. */
typedef struct {
  EsslaScalarType scalar;
  int64_t         count;
  double         *host;
  void           *device;
} Array;

static Array make_array(EsslaScalarType scalar, int64_t count, double size)
{
  Array array = {scalar, count, zeroed((size_t)count, sizeof(double)), NULL};
  void *typed = zeroed((size_t)count, sizeof(double));
  for (int64_t k = 0; k < count; k++) set_scalar(scalar, typed, k, array.host[k] = (float)(size * (2 * uniform() - 1)));
  array.device = to_device(typed, (size_t)count * (size_t)scalar_bytes(scalar));
  free(typed);
  return array;
}

/* Whether the device holds the host's numbers. Frees both. */
static bool agrees(Array array, double allowed)
{
  void *typed = zeroed((size_t)array.count, sizeof(double));
  bool  right = true;
  copy_bytes(typed, array.device, (size_t)array.count * (size_t)scalar_bytes(array.scalar));
  for (int64_t k = 0; k < array.count; k++) right &= fabs(scalar_at(array.scalar, typed, k) - array.host[k]) <= allowed;
  free(typed);
  free(array.host);
  release(array.device);
  return right;
}

static Dense laid_out(void *values, int64_t rows, int32_t columns, bool by_columns)
{
  return by_columns ? (Dense){values, 1, rows} : row_major(values, columns);
}

/* The variant's bits choose the types, the layouts and the terms. A y that is not kept starts as NaN. */
static bool blend_is_right(int64_t rows, int32_t columns, int variant)
{
  const EsslaScalarType x_scalar = variant & 1, y_scalar = variant >> 1 & 1;
  const bool            scaled = variant & 16, kept = variant & 32, in_place = kept && variant % 16 == 3;
  const Array           y = make_array(y_scalar, rows * columns, kept ? 1 : NAN), x = make_array(x_scalar, rows * columns, 1);
  const Array           d = make_array(y_scalar, rows, 1), gains = make_array(ESSLA_SCALAR_FLOAT64, columns, 1);
  const Blend           job = {.rows         = rows,
                               .columns      = columns,
                               .x            = laid_out(in_place ? y.device : x.device, rows, columns, variant & 4),
                               .y            = laid_out(y.device, rows, columns, variant & 8),
                               .x_scalar     = x_scalar,
                               .y_scalar     = y_scalar,
                               .gain         = 0.3,
                               .keep         = kept ? -0.6 : 0,
                               .column_gains = scaled ? gains.device : NULL,
                               .d            = scaled ? d.device : NULL};
  must(vectors->blend(&run, &job));
  for (int64_t row = 0; row < rows; row++)
    for (int32_t c = 0; c < columns; c++) {
      double      *to   = &y.host[row * job.y.row_stride + c * job.y.column_stride];
      const double from = in_place ? *to : x.host[row * job.x.row_stride + c * job.x.column_stride];
      *to               = job.gain * (scaled ? gains.host[c] * d.host[row] : 1) * from + (kept ? job.keep * *to : 0);
    }
  const bool untouched = agrees(x, 0) && agrees(d, 0) && agrees(gains, 0);
  return agrees(y, 4 * (y_scalar == ESSLA_SCALAR_FLOAT64 ? DBL_EPSILON : FLT_EPSILON)) && untouched;
}

/* The terms are beyond fp32's range. */
static bool dot_is_right(EsslaScalarType scalar, int64_t rows)
{
  const Array x = make_array(scalar, rows, 1e30), y = make_array(scalar, rows, 1e30), dot = make_array(ESSLA_SCALAR_FLOAT64, 1, NAN);
  double      junk[REDUCTION_ROOM], size = 0;
  double     *scratch = to_device(memset(junk, -1, sizeof junk), sizeof junk);
  must(vectors->dot(&run, scalar, rows, x.device, y.device, scratch, dot.device));
  dot.host[0] = 0;
  for (int64_t row = 0; row < rows; row++) {
    dot.host[0] += x.host[row] * y.host[row];
    size += fabs(x.host[row] * y.host[row]);
  }
  const bool right = agrees(dot, (double)rows * DBL_EPSILON * size) && agrees(x, 0) && agrees(y, 0);
  release(scratch);
  return right;
}

static bool zero_is_right(int64_t count)
{
  const Array array = make_array(ESSLA_SCALAR_FLOAT32, count + 1, 1);
  must(vectors->zero(&run, array.device, (size_t)count * sizeof(float)));
  memset(array.host, 0, (size_t)count * sizeof *array.host);
  return agrees(array, 0);
}

static bool largest_is(const Subject *subject, double expected)
{
  double largest = NAN;
  write_values(subject);
  must(essla_matrix_set_values(subject->matrix, subject->value));
  must(essla_largest_value(subject->matrix, &largest));
  return largest == expected;
}

static void test_matrix(const char *name)
{
  Sample        sample  = make_sample(name, VALUES_CONSTANT);
  Subject       subject = make_subject(&sample);
  const int32_t entries = entries_of(&sample);
  must(essla_matrix_set_threads(subject.matrix, run.threads));
  expect(largest_is(&subject, entries ? sample.value[0] : 0), "%s: the largest value", name);
  if (entries > 2) {
    sample.value[0]           = NAN;
    sample.value[entries / 2] = INFINITY;
    sample.value[entries - 1] = -1e300;
    expect(largest_is(&subject, 1e300), "%s: the largest value is a finite magnitude, and follows a change", name);
  }
  free_subject(&subject);
  free_sample(&sample);
}

int main(int argc, char **argv)
{
  static const int64_t lengths[] = {0, 1, 131, 30011};
  const Backend       *backend;
  start_tests(argc, argv);
  must((device == ESSLA_DEVICE_CUDA ? essla_cuda_backend : essla_cpu_backend)(&backend));
  vectors = backend->vectors;
  for (run.threads = 1; run.threads <= 3; run.threads += 2) {
    for (const int64_t *rows = lengths; rows < lengths + sizeof lengths / sizeof *lengths; rows++) {
      for (int variant = 0; variant<64; variant += *rows> 1000 ? 7 : 1)
        expect(blend_is_right(*rows, 1, variant) && blend_is_right(*rows, *rows > 1000 ? 3 : MOST_COLUMNS, variant),
               "blending %lld rows, variant %d", (long long)*rows, variant);
      expect(dot_is_right(ESSLA_SCALAR_FLOAT64, *rows) && dot_is_right(ESSLA_SCALAR_FLOAT32, *rows), "a dot of %lld rows",
             (long long)*rows);
      expect(zero_is_right(*rows), "zeroing %lld rows", (long long)*rows);
    }
    test_matrix("0 x 0");
    test_matrix("no entries");
    test_matrix("stencil with holes");
    test_matrix("unsorted with repeats");
  }
  return finish_tests();
}
