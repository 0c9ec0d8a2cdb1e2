/* Arrays and matrices that pass between the device and the host. On the CPU both sides share them. */
#include "work.h"

PetscErrorCode WorkWait(const TransferWork *work)
{
  PetscFunctionBegin;
  PetscCallESSLA(wait_for_backend(work->place.backend, &work->place.run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkCopy(const TransferWork *work, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (to != from && bytes > 0) PetscCallESSLA(work->place.backend->copy(&work->place.run, to, from, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Room on one side for an array of the other. */
PetscErrorCode WorkMirror(const TransferWork *work, Pool *side, const void *array, size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  if (work->place.device == ESSLA_DEVICE_CPU) memcpy(pointer, (const void *)&array, sizeof array);
  else PetscCall(PoolAllocate(side, side->device, bytes, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same, with the array's contents. */
PetscErrorCode WorkBring(const TransferWork *work, Pool *side, const void *array, size_t bytes, void *pointer)
{
  void *mirror;

  PetscFunctionBegin;
  PetscCall(WorkMirror(work, side, array, bytes, (void *)&mirror));
  PetscCall(WorkCopy(work, mirror, array, bytes));
  memcpy(pointer, (const void *)&mirror, sizeof mirror);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkFetchPattern(TransferWork *work, EsslaDevice from, const Csr *csr, Pattern *pattern)
{
  PetscFunctionBegin;
  *pattern = (Pattern){.rows = csr->rows, .columns = csr->columns};
  PetscCall(PoolFetchIndices(&work->host, from, csr->rows + 1, csr->row_start, &pattern->row_start));
  PetscCall(PoolFetchIndices(&work->host, from, csr->entries, csr->column, &pattern->column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix of ones on the device. Products with it pick rows or add them up, with no kernel of their own. */
PetscErrorCode WorkCreateSelection(TransferWork *work, const Pattern *pattern, EsslaMatrix **selection)
{
  const PetscInt entries = PatternEntries(pattern);
  PetscScalar   *ones;
  Local          local;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, entries, &ones));
  for (PetscInt k = 0; k < entries; k++) ones[k] = 1;
  PetscCall(WorkBring(work, &work->device, ones, (size_t)entries * sizeof *ones, (void *)&ones));
  PetscCall(LocalCreate(&work->device, pattern, ones, &local));
  *selection = local.core;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The symbolic phase, on either side. The result has room for its values. */
PetscErrorCode WorkAnalyse(Pool *side, EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaProduct **product, Csr *result)
{
  int64_t rows, columns, entries;

  PetscFunctionBegin;
  PetscCall(PoolCreateProduct(side, type, a, b, NULL, product));
  PetscCallESSLA(essla_product_analyse(*product));
  PetscCallESSLA(essla_product_get_count(*product, ESSLA_PRODUCT_COUNT_ROWS, &rows));
  PetscCallESSLA(essla_product_get_count(*product, ESSLA_PRODUCT_COUNT_COLUMNS, &columns));
  PetscCallESSLA(essla_product_get_count(*product, ESSLA_PRODUCT_COUNT_ENTRIES, &entries));
  *result = (Csr){.rows = (int32_t)rows, .columns = (int32_t)columns, .entries = (int32_t)entries};
  PetscCallESSLA(
      essla_product_get_csr(*product, (const void **)&result->row_start, (const void **)&result->column, (void **)&result->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its values come with ExcerptUpdate(). */
PetscErrorCode ExcerptCreate(TransferWork *work, const Csr *original, EsslaProduct *product, Excerpt *excerpt)
{
  const size_t entries = (size_t)original->entries;

  PetscFunctionBegin;
  *excerpt = (Excerpt){.original = original->value, .product = product};
  PetscCall(WorkFetchPattern(work, work->place.device, original, &excerpt->pattern));
  PetscCall(WorkMirror(work, &work->host, original->value, entries * sizeof(PetscScalar), (void *)&excerpt->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Accepts one that was never created. */
PetscErrorCode ExcerptUpdate(const TransferWork *work, const Excerpt *excerpt)
{
  PetscFunctionBegin;
  if (!excerpt->values) PetscFunctionReturn(PETSC_SUCCESS);
  if (excerpt->product) PetscCall(PoolCompute(&work->device, excerpt->product, NULL));
  PetscCall(WorkCopy(work, excerpt->values, excerpt->original, (size_t)PatternEntries(&excerpt->pattern) * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
