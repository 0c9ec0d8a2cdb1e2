#include "dense.h"
#include "gpu.h"

enum { LINE_BYTES = 64 };

static size_t Bytes(const Dense *dense, int32_t rows)
{
  return (size_t)rows * dense->columns * dense_scalar_size(dense->scalar);
}

/* On a cache line, as MKL asks. */
static PetscErrorCode Allocate(const Dense *dense, int32_t rows, void **memory)
{
  PetscFunctionBeginUser;
  if (dense->on_gpu) PetscCall(GpuAllocate(Bytes(dense, rows), memory));
  else
    PetscCheck(!posix_memalign(memory, LINE_BYTES, Bytes(dense, rows) + 1), PETSC_COMM_SELF, PETSC_ERR_MEM,
               "out of memory for a dense operand");
  PetscFunctionReturn(0);
}

/* One period goes over the bus, and is then doubled until it fills X. */
static PetscErrorCode FillOnGpu(const Dense *dense, const double *pattern)
{
  const size_t bytes  = Bytes(dense, dense->inputs);
  size_t       filled = PetscMin(bytes, DENSE_PERIOD * dense_scalar_size(dense->scalar));
  double      *scalars;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(DENSE_PERIOD, &scalars));
  dense_encode(dense->scalar, pattern, DENSE_PERIOD, scalars);
  PetscCall(GpuCopy(dense->x, scalars, filled));
  PetscCall(PetscFree(scalars));
  for (; filled < bytes; filled *= 2) PetscCall(GpuCopy((char *)dense->x + filled, dense->x, PetscMin(filled, bytes - filled)));
  PetscFunctionReturn(0);
}

static void FillOnHost(const Dense *dense, const double *pattern, int64_t first_input, int64_t all_inputs)
{
  double *x = dense->x;

  for (int column = 0; column < dense->columns; column++)
    for (int32_t row = 0; row < dense->inputs; row++) *x++ = pattern[(column * all_inputs + first_input + row) % DENSE_PERIOD];
}

PetscErrorCode DenseSetUp(Dense *dense, Mat A, const Csr *own)
{
  PetscInt first_input, all_inputs;
  double  *pattern;

  PetscFunctionBeginUser;
  dense->inputs  = own->columns;
  dense->outputs = own->rows;
  PetscCall(MatGetSize(A, NULL, &all_inputs));
  PetscCall(MatGetOwnershipRangeColumn(A, &first_input, NULL));
  PetscCall(Allocate(dense, dense->inputs, &dense->x));
  PetscCall(Allocate(dense, dense->outputs, &dense->y));
  PetscCall(PetscMalloc1(2, &dense->references));
  PetscCall(PetscMalloc1(DENSE_PERIOD, &pattern));
  dense_draw_pattern(pattern);
  if (dense->on_gpu) PetscCall(FillOnGpu(dense, pattern));
  else FillOnHost(dense, pattern, first_input, all_inputs);
  for (EsslaLayout layout = ESSLA_ROW_MAJOR; layout <= ESSLA_COLUMN_MAJOR; layout++) {
    dense->references[layout] = (DenseReference){.scalar = dense->scalar, .layout = layout, .rows = own->rows, .columns = dense->columns};
    dense_reference_fill(&dense->references[layout], own, all_inputs, pattern);
  }
  PetscCall(PetscFree(pattern));
  PetscFunctionReturn(0);
}

PetscErrorCode DenseDestroy(Dense *dense)
{
  PetscFunctionBeginUser;
  if (dense->on_gpu) {
    PetscCall(GpuFree(dense->x));
    PetscCall(GpuFree(dense->y));
  } else {
    free(dense->x);
    free(dense->y);
  }
  PetscCall(PetscFree(dense->references));
  PetscFunctionReturn(0);
}

/* With every bit set, a scalar of any type is a NaN. */
PetscErrorCode DenseSpoil(const Dense *dense)
{
  PetscFunctionBeginUser;
  if (dense->on_gpu) PetscCall(GpuSetBytes(dense->y, 0xff, Bytes(dense, dense->outputs)));
  else memset(dense->y, 0xff, Bytes(dense, dense->outputs));
  PetscFunctionReturn(0);
}

PetscErrorCode DenseCheck(const Dense *dense, EsslaLayout layout, char cause[CAUSE_LENGTH])
{
  const DenseReference *reference = &dense->references[layout];
  const size_t          size      = dense_scalar_size(dense->scalar);
  const char           *first     = (const char *)dense->y + reference->first * size;
  double                samples[DENSE_SAMPLES];

  PetscFunctionBeginUser;
  if (dense->on_gpu) PetscCall(GpuGather(samples, first, size, reference->step * size, reference->count));
  else
    for (int64_t i = 0; i < reference->count; i++) memcpy((char *)samples + i * size, first + i * reference->step * size, size);
  (void)dense_reference_accepts(reference, samples, cause);
  PetscFunctionReturn(0);
}

static EsslaDense Describe(void *values, int32_t rows, int columns, EsslaLayout layout)
{
  return (EsslaDense){values, rows, columns, layout == ESSLA_ROW_MAJOR ? columns : rows, layout};
}

EsslaDense DenseInput(const Dense *dense, EsslaLayout layout)
{
  return Describe(dense->x, dense->inputs, dense->columns, layout);
}

EsslaDense DenseOutput(const Dense *dense, EsslaLayout layout)
{
  return Describe(dense->y, dense->outputs, dense->columns, layout);
}
