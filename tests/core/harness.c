#include "harness.h"
#include "core/backend.h"
#include "core/scalar.h"
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

EsslaDevice device;

static const Backend *backend;
static int            passed_count, failed_count, skipped_count;

void start_tests(int argc, char **argv)
{
  device = argc > 1 && strcmp(argv[1], "cuda") == 0 ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;
  if ((device == ESSLA_DEVICE_CUDA ? essla_cuda_backend : essla_cpu_backend)(&backend) == ESSLA_OK) return;
  skip(essla_last_error());
  exit(finish_tests());
}

int finish_tests(void)
{
  printf("%d passed, %d failed, %d skipped\n", passed_count, failed_count, skipped_count);
  return failed_count > 0;
}

void skip(const char *what)
{
  printf("skipped: %s\n", what);
  skipped_count++;
}

bool expect(bool passed, const char *format, ...)
{
  passed_count += passed;
  failed_count += !passed;
  if (passed) return true;
  va_list arguments;
  va_start(arguments, format);
  printf("FAILED: ");
  vprintf(format, arguments);
  printf("\n");
  va_end(arguments);
  return false;
}

bool refused(EsslaStatus status, EsslaStatus expected, const char *cause)
{
  return status == expected && strstr(essla_last_error(), cause);
}

void must(EsslaStatus status)
{
  if (status == ESSLA_OK) return;
  expect(false, "%s", essla_last_error());
  exit(finish_tests());
}

void *zeroed(size_t count, size_t size)
{
  void *memory = calloc(count + 1, size);
  if (!memory) abort();
  return memory;
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
  must(backend->copy(&(Execution){0}, to, from, bytes));
}

void *to_device(const void *host, size_t bytes)
{
  void *memory;
  must(backend->allocate(bytes, &memory));
  copy_bytes(memory, host, bytes);
  return memory;
}

void release(void *memory)
{
  backend->release(memory);
}

Subject make_typed_subject(const Sample *sample, EsslaScalarType scalar)
{
  const size_t entries = (size_t)entries_of(sample);
  Subject      subject = {.sample    = sample,
                          .row_start = to_device(sample->row_start, ((size_t)sample->rows + 1) * sizeof(int32_t)),
                          .column    = to_device(sample->column, entries * sizeof(int32_t)),
                          .scalar    = scalar};
  must(backend->allocate(entries * (size_t)scalar_bytes(scalar), &subject.value));
  write_values(&subject);
  must(essla_matrix_create(device, ESSLA_INDEX_INT32, scalar, &subject.matrix));
  must(essla_matrix_set_csr(subject.matrix, sample->rows, sample->columns, subject.row_start, subject.column, subject.value));
  return subject;
}

Subject make_subject(const Sample *sample)
{
  return make_typed_subject(sample, ESSLA_SCALAR_FLOAT64);
}

bool next_isa(const Subject *subject, EsslaIsa *isa)
{
  const EsslaIsa last = device == ESSLA_DEVICE_CPU ? ESSLA_ISA_AVX512 : ESSLA_ISA_BASELINE;
  while (++*isa <= last)
    if (essla_matrix_set_isa(subject->matrix, *isa) == ESSLA_OK) return true;
  return false;
}

void free_subject(Subject *subject)
{
  essla_matrix_destroy(subject->matrix);
  release(subject->row_start);
  release(subject->column);
  release(subject->value);
}

void write_values(const Subject *subject)
{
  const int32_t entries = entries_of(subject->sample);
  void         *typed   = zeroed((size_t)entries, sizeof(double));
  for (int32_t k = 0; k < entries; k++) set_scalar(subject->scalar, typed, k, subject->sample->value[k]);
  copy_bytes(subject->value, typed, (size_t)entries * (size_t)scalar_bytes(subject->scalar));
  free(typed);
}

int64_t count_of(const Subject *subject, EsslaOperation operation, EsslaCount which)
{
  int64_t count = 0;
  must(essla_matrix_get_count(subject->matrix, operation, which, &count));
  return count;
}

bool description_has(const Subject *subject, const char *text)
{
  char  description[4096] = {0};
  FILE *output            = fmemopen(description, sizeof description - 1, "w");
  must(essla_matrix_describe(subject->matrix, output));
  (void)fclose(output);
  return strstr(description, text);
}

double uniform(void)
{
  static uint64_t state = 1;
  state                 = state * 6364136223846793005u + 1442695040888963407u;
  return ldexp((double)(state >> 11), -53);
}

EsslaStatus multiply(const Subject *subject, EsslaOperation operation, Addend addend, const double *x, const double *z, double *y)
{
  const Sample *sample = subject->sample;
  const size_t  inputs = (size_t)(operation == ESSLA_NORMAL ? sample->columns : sample->rows);
  const size_t  rows   = (size_t)(operation == ESSLA_NORMAL ? sample->rows : sample->columns);
  for (size_t row = 0; row < rows; row++) y[row] = addend == Z_IS_Y ? z[row] : NAN;
  double *device_x = to_device(x, inputs * sizeof *x), *device_y = to_device(y, rows * sizeof *y);
  double *device_z = addend == Z_SEPARATE ? to_device(z, rows * sizeof *z) : NULL;

  const EsslaStatus status = essla_matrix_multiply(subject->matrix, operation, device_x, addend == Z_IS_Y ? device_y : device_z, device_y);
  copy_bytes(y, device_y, rows * sizeof *y);
  release(device_x);
  release(device_y);
  release(device_z);
  return status;
}

typedef struct {
  long double sum, magnitude;
  int         terms;
} Exact;

static void add(Exact *exact, long double term)
{
  *exact = (Exact){exact->sum + term, exact->magnitude + fabsl(term), exact->terms + 1};
}

static bool matches(Exact exact, double result)
{
  if (isnan(exact.sum)) return isnan(result);
  if (isinf(exact.sum)) return result == exact.sum;
  return fabsl(result - exact.sum) <= exact.terms * (DBL_EPSILON * exact.magnitude + DBL_TRUE_MIN);
}

bool product_is_right(const Subject *subject, EsslaOperation operation, Addend addend, bool infinite)
{
  const Sample *sample = subject->sample;
  const bool    normal = operation == ESSLA_NORMAL;
  const size_t  inputs = (size_t)(normal ? sample->columns : sample->rows), rows = (size_t)(normal ? sample->rows : sample->columns);
  double       *x = zeroed(inputs + 2 * rows, sizeof *x), *z = x + inputs, *y = z + rows;
  Exact        *exact = zeroed(rows, sizeof *exact);
  for (size_t i = 0; i < inputs + rows; i++) x[i] = 2 * uniform() - 1;
  if (infinite && inputs > 0) x[0] = x[inputs / 2] = x[inputs - 1] = INFINITY;
  for (size_t row = 0; addend != Z_NONE && row < rows; row++) add(&exact[row], z[row]);
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++)
      add(&exact[normal ? row : sample->column[k]], (long double)sample->value[k] * x[normal ? sample->column[k] : row]);

  must(multiply(subject, operation, addend, x, z, y));
  size_t row = 0;
  while (row < rows && matches(exact[row], y[row])) row++;
  if (row < rows) printf("row %zu is %.17g, not %.17Lg\n", row, y[row], exact[row].sum);
  free(x);
  free(exact);
  return row == rows;
}
