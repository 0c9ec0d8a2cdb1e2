/* A solve's memory, and the products, passes and copies that all methods are made of. */
#include "refine.h"

/* An odd multiple of this lies between two vectors, so that their entries fall into different sets of a cache. */
enum { STAGGER_BYTES = 256 };

static size_t StrideBytes(const Solve *s, EsslaScalarType scalar)
{
  return (size_t)(divide_up((int64_t)s->rows * s->columns * scalar_bytes(scalar), STAGGER_BYTES) | 1) * STAGGER_BYTES;
}

static PetscErrorCode ReserveScalars(Solve *s)
{
  const size_t rows = (size_t)PetscMax(s->restart + 1, MOST_FACTORS), table = rows * (size_t)s->columns;
  const size_t hessenberg = (size_t)hessenberg_doubles(s->restart) * (size_t)s->columns;

  PetscFunctionBegin;
  PetscCall(BufferReserve(&s->essla->scalars, s->place.device,
                          sizeof(Progress) + (2 * table + hessenberg) * sizeof(double) + sweep_scratch_bytes(s->columns, (int64_t)rows)));
  s->progress      = s->essla->scalars.memory;
  s->sums          = (double *)(s->progress + 1);
  s->factors       = s->sums + table;
  s->hessenberg    = s->factors + table;
  s->sweep.scratch = s->hessenberg + hessenberg;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that does not depend on the method's precision. */
PetscErrorCode ReserveWide(Solve *s)
{
  double     **arrays[] = {&s->b, &s->x, &s->best_x, &s->wide_work};
  const size_t count = sizeof arrays / sizeof *arrays, bytes = StrideBytes(s, ESSLA_SCALAR_FLOAT64);

  PetscFunctionBegin;
  PetscCall(BufferReserve(&s->essla->wide, s->place.device, count * bytes));
  for (size_t k = 0; k < count; k++) *arrays[k] = (double *)((char *)s->essla->wide.memory + k * bytes);
  PetscCall(ReserveScalars(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReserveInner(Solve *s)
{
  const size_t bytes = StrideBytes(s, s->sweep.scalar);

  PetscFunctionBegin;
  PetscCall(BufferReserve(&s->essla->inner, s->place.device, (size_t)s->method->count_vectors(s) * bytes));
  s->vectors      = s->essla->inner.memory;
  s->sweep.stride = (int64_t)bytes / scalar_bytes(s->sweep.scalar);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LogFlops(const Solve *s, PetscLogDouble flops_per_column)
{
  const PetscLogDouble flops = flops_per_column * s->columns;

#if defined(PETSC_HAVE_CUDA)
  if (s->place.device == ESSLA_DEVICE_CUDA) return PetscLogGpuFlops(flops);
#endif
  return PetscLogFlops(flops);
}

PetscErrorCode LogWork(const Solve *s, double flops_per_entry)
{
  return LogFlops(s, flops_per_entry * s->rows);
}

PetscErrorCode ZeroArray(const Solve *s, Array array)
{
  const size_t bytes = (size_t)s->rows * (size_t)s->columns * (size_t)scalar_bytes(array.scalar);

  PetscFunctionBegin;
  PetscCallESSLA(s->place.backend->vectors->zero(&s->place.run, array.values, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some columns of an array, a vector or a dense matrix. */
typedef struct {
  Dense           dense;
  EsslaScalarType scalar;
} Span;

static Span FromColumn(const Solve *s, Array array, PetscInt column)
{
  return (Span){row_major((char *)array.values + (size_t)column * (size_t)scalar_bytes(array.scalar), s->columns), array.scalar};
}

static Span ByColumns(double *values, PetscInt stride)
{
  return (Span){{values, 1, stride}, ESSLA_SCALAR_FLOAT64};
}

static PetscErrorCode BlendSpans(const Solve *s, PetscInt columns, Span from, double gain, const double *gains, double keep, Span to)
{
  const Blend blend = {s->rows, columns, from.dense, to.dense, from.scalar, to.scalar, gain, keep, gains, NULL};

  PetscFunctionBegin;
  PetscCallESSLA(s->place.backend->vectors->blend(&s->place.run, &blend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* to = gains from + keep to. `gains` is on the device, or NULL for ones. */
PetscErrorCode BlendColumns(const Solve *s, ColumnSet chosen, Array from, const double *gains, double keep, Array to)
{
  PetscFunctionBegin;
  for (PetscInt first = 0, end; first < s->columns; first = end + 1) {
    for (end = first; end < s->columns && chosen & OnlyColumn(end);) end++;
    if (end > first)
      PetscCall(BlendSpans(s, end - first, FromColumn(s, from, first), 1, gains ? gains + first : NULL, keep, FromColumn(s, to, first)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ColumnToVec(const Solve *s, Array from, PetscInt column, Vec to)
{
  OpenVec open;

  PetscFunctionBegin;
  PetscCall(PlaceOpenVec(&s->place, to, VEC_WRITE, &open));
  PetscCall(BlendSpans(s, 1, FromColumn(s, from, column), 1, NULL, 0, ByColumns(open.values, 0)));
  PetscCall(PlaceCloseVec(&s->place, &open));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ColumnFromVec(const Solve *s, Vec from, double gain, double keep, Array to, PetscInt column)
{
  OpenVec open;

  PetscFunctionBegin;
  PetscCall(PlaceOpenVec(&s->place, from, VEC_READ, &open));
  PetscCall(BlendSpans(s, 1, ByColumns(open.values, 0), gain, NULL, keep, FromColumn(s, to, column)));
  PetscCall(PlaceCloseVec(&s->place, &open));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ColumnsToDense(const Solve *s, Array from, Mat to)
{
  OpenDense open;

  PetscFunctionBegin;
  PetscCall(PlaceOpenDense(&s->place, to, VEC_WRITE, &open));
  PetscCall(BlendSpans(s, s->columns, FromColumn(s, from, 0), 1, NULL, 0, ByColumns(open.values, open.stride)));
  PetscCall(PlaceCloseDense(&s->place, &open));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ColumnsFromDense(const Solve *s, Mat from, double gain, Array to)
{
  OpenDense open;

  PetscFunctionBegin;
  PetscCall(PlaceOpenDense(&s->place, from, VEC_READ, &open));
  PetscCall(BlendSpans(s, s->columns, ByColumns(open.values, open.stride), gain, NULL, 0, FromColumn(s, to, 0)));
  PetscCall(PlaceCloseDense(&s->place, &open));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RemoveNullSpace(const Solve *s, MatNullSpace null_space, double *values)
{
  PetscFunctionBegin;
  for (PetscInt column = 0; null_space && column < s->columns; column++) {
    PetscCall(ColumnToVec(s, Wide(values), column, s->essla->in));
    PetscCall(MatNullSpaceRemove(null_space, s->essla->in));
    PetscCall(ColumnFromVec(s, s->essla->in, 1, 0, Wide(values), column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = weight op(A) x + keep y for an operator without entries, which is solved in fp64 and a column at a time. */
static PetscErrorCode MultiplyByPETSc(const Solve *s, double weight, const void *x, double keep, double *y)
{
  PetscFunctionBegin;
  PetscCall(ColumnToVec(s, Wide((double *)x), 0, s->essla->in));
  PetscCall(KSP_MatMult(s->ksp, s->matrix, s->essla->in, s->essla->out));
  PetscCall(ColumnFromVec(s, s->essla->out, weight, keep, Wide(y), 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyByOperator(const Solve *s, const Fused *product)
{
  PetscFunctionBegin;
  PetscCall(OperatorMultiply(s->A, s->operation, product));
  PetscCall(LogFlops(s, 2.0 * s->A->blocks[LOCAL].entries + 2.0 * s->A->blocks[REMOTE].entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = weight op(A) x. Unless `dot_with` is NULL, the first row of the sums gets its products with y. */
PetscErrorCode Multiply(const Solve *s, const void *x, void *y, const void *dot_with)
{
  Fused product = plain_product(s->sweep.scalar, s->columns, s->weight, x, y);

  PetscFunctionBegin;
  product.w    = dot_with;
  product.dots = dot_with ? s->sums : NULL;
  if (s->A) PetscCall(MultiplyByOperator(s, &product));
  else PetscCall(MultiplyByPETSc(s, s->weight, x, 0, y));
  if (!dot_with) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->A) PetscCallESSLA(s->place.backend->krylov->project(&s->place.run, &s->sweep, &(Projection){y, dot_with, 1, s->sums}));
  PetscCall(PlaceSum(&s->place, s->columns, s->sums));
  PetscCall(LogWork(s, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = b - weight op(A) x, all in y's type. b may be y. */
PetscErrorCode SubtractProduct(const Solve *s, double weight, const void *b, const void *x, Array y)
{
  Fused product = plain_product(y.scalar, s->columns, -weight, x, y.values);

  PetscFunctionBegin;
  product.b = b;
  PetscCall(LogWork(s, 1));
  if (s->A) PetscFunctionReturn(MultiplyByOperator(s, &product));
  PetscCall(BlendColumns(s, ALL_COLUMNS, Wide((double *)b), NULL, 0, y));
  PetscCall(MultiplyByPETSc(s, -weight, x, 1, y.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sums are over all ranks. */
PetscErrorCode Combine(const Solve *s, Combination job)
{
  PetscFunctionBegin;
  PetscCallESSLA(s->place.backend->krylov->combine(&s->place.run, &s->sweep, &job));
  if (job.sums) PetscCall(PlaceSum(&s->place, COMBINATION_SUMS * s->columns, job.sums));
  PetscCall(LogWork(s, (job.factors ? 2 * job.count : 0) + (job.d ? 2 * job.block - 1 : 0) + (job.sums ? job.u ? 6 : 4 : 0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeStep(const Solve *s, StepKind kind, PetscInt index)
{
  const Step step = {kind, index, s->restart, s->progress, s->sums, s->factors, s->hessenberg};

  PetscFunctionBegin;
  PetscCallESSLA(s->place.backend->krylov->step(&s->place.run, &s->sweep, &step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Brings each column's norm to the host. */
PetscErrorCode MeasureColumns(const Solve *s, Array array, double norms[])
{
  Sweep sweep = s->sweep;

  PetscFunctionBegin;
  sweep.scalar = array.scalar;
  PetscCallESSLA(s->place.backend->krylov->project(&s->place.run, &sweep, &(Projection){array.values, array.values, 1, s->sums}));
  PetscCall(PlaceSum(&s->place, s->columns, s->sums));
  PetscCallESSLA(s->place.backend->copy(&s->place.run, norms, s->sums, (size_t)s->columns * sizeof *norms));
  for (PetscInt column = 0; column < s->columns; column++) norms[column] = sqrt(norms[column]);
  PetscCall(LogWork(s, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}
