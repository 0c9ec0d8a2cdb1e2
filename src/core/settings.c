/* A matrix's settings. One that shapes the packed copy drops it when it changes. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/names.h"
#include <math.h>

EsslaStatus essla_matrix_set_pack(EsslaMatrix *matrix, EsslaPack pack)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(pack, ESSLA_PACK_NEVER);
  if (pack == ESSLA_PACK_NEVER) essla_forget_plans(matrix);
  matrix->pack = pack;
  return ESSLA_OK;
}

EsslaStatus essla_check_threads(int threads)
{
  REQUIRE(threads >= 0, "the thread count cannot be %d: give a positive number, or 0 to follow OpenMP", threads);
  return ESSLA_OK;
}

EsslaStatus essla_check_isa(EsslaIsa isa)
{
  if (!essla_cpu_has(isa))
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "this CPU lacks %s: choose auto or a narrower instruction set", essla_isa_names[isa]);
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_threads(EsslaMatrix *matrix, int threads)
{
  REQUIRE_POINTER(matrix);
  TRY(essla_check_threads(threads));
  if (threads != matrix->run.threads) essla_forget_plans(matrix);
  matrix->run.threads = threads;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_isa(EsslaMatrix *matrix, EsslaIsa isa)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(isa, ESSLA_ISA_AVX512);
  TRY(essla_check_isa(isa));
  if (isa != matrix->run.isa) essla_forget_plans(matrix);
  matrix->run.isa = isa;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_kernel(EsslaMatrix *matrix, EsslaKernel kernel)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(kernel, FORMS - 1);
  if (kernel != matrix->kernel) essla_forget_plans(matrix);
  matrix->kernel = kernel;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_check(EsslaMatrix *matrix, EsslaCheck check)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(check, ESSLA_CHECK_RESULTS);
  matrix->check = check;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_stream(EsslaMatrix *matrix, void *stream)
{
  REQUIRE_POINTER(matrix);
  matrix->run.stream = stream;
  return ESSLA_OK;
}

void essla_matrix_set_observer(EsslaMatrix *matrix, EsslaObserver *observer)
{
  matrix->observer = observer;
}

EsslaStatus essla_matrix_get_pack(const EsslaMatrix *matrix, EsslaPack *pack)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(pack);
  *pack = matrix->pack;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_threads(const EsslaMatrix *matrix, int *threads)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(threads);
  *threads = matrix->run.threads;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_isa(const EsslaMatrix *matrix, EsslaIsa *isa)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(isa);
  *isa = matrix->run.isa;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_kernel(const EsslaMatrix *matrix, EsslaKernel *kernel)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(kernel);
  *kernel = matrix->kernel;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_check(const EsslaMatrix *matrix, EsslaCheck *check)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(check);
  *check = matrix->check;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_stream(const EsslaMatrix *matrix, void **stream)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(stream);
  *stream = matrix->run.stream;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_precision(EsslaMatrix *matrix, EsslaPrecision precision)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(precision, ESSLA_PRECISION_MAGNITUDE);
  if (precision != ESSLA_PRECISION_EXACT && matrix->scalar != ESSLA_SCALAR_FLOAT64)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "the precision %s rounds fp64 values, and this matrix has %s ones",
                   essla_precision_names[precision], essla_scalar_names[matrix->scalar]);
  if (precision != matrix->precision) essla_forget_plans(matrix);
  matrix->precision = precision;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_precision(const EsslaMatrix *matrix, EsslaPrecision *precision)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(precision);
  *precision = matrix->precision;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_tolerance(EsslaMatrix *matrix, double tolerance)
{
  REQUIRE_POINTER(matrix);
  REQUIRE(!isnan(tolerance) && tolerance >= 0 && tolerance < 1, "the tolerance cannot be %g: give a number from 0 to below 1", tolerance);
  if (tolerance != matrix->tolerance && matrix->precision == ESSLA_PRECISION_ADAPTIVE) essla_forget_plans(matrix);
  matrix->tolerance = tolerance;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_tolerance(const EsslaMatrix *matrix, double *tolerance)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(tolerance);
  *tolerance = matrix->tolerance;
  return ESSLA_OK;
}
