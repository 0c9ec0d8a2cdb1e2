/* The memory, matrices and products that a step holds. */
#include "spgemm.h"

typedef enum { ARRAY, MATRIX, PRODUCT } Kind;

struct Holding {
  Holding    *next;
  Kind        kind;
  void       *object;
  Buffer      buffer; /* of an array, or a matrix's narrow pattern */
  const void *values; /* of a matrix */
};

/* The record comes first, so that nothing is ever made without an owner. */
static PetscErrorCode Hold(Pool *pool, Kind kind)
{
  Holding *holding;

  PetscFunctionBegin;
  PetscCall(PetscNew(&holding));
  *holding   = (Holding){.next = pool->held, .kind = kind};
  pool->held = holding;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Drop(Holding **link)
{
  Holding *holding = *link;

  switch (holding->kind) {
  case ARRAY: break;
  case MATRIX: essla_matrix_destroy(holding->object); break;
  case PRODUCT: essla_product_destroy(holding->object); break;
  }
  (void)BufferFree(&holding->buffer);
  *link = holding->next;
  PetscCallVoid(PetscFree(holding));
}

/* Frees one thing early. Anything that the pool does not hold is left alone. */
void PoolRelease(Pool *pool, const void *object)
{
  Holding **link = &pool->held;

  while (*link && (*link)->object != object) link = &(*link)->next;
  if (*link) Drop(link);
}

void PoolClear(Pool *pool)
{
  while (pool->held) Drop(&pool->held);
}

/* Host pages that are never written cost nothing, so an upper bound is as good as a count. */
PetscErrorCode PoolAllocate(Pool *pool, EsslaDevice device, size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  PetscCall(Hold(pool, ARRAY));
  PetscCall(BufferReserve(&pool->held->buffer, device, bytes));
  pool->held->object = pool->held->buffer.memory;
  memcpy(pointer, &pool->held->object, sizeof(void *));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IndicesFetch(EsslaDevice from, size_t count, const int32_t indices[], PetscInt fetched[])
{
  if (from != ESSLA_DEVICE_CPU) return BytesCopyTo(ESSLA_DEVICE_CPU, fetched, indices, count * sizeof *indices);
  IndicesWiden(count, indices, fetched);
  return PETSC_SUCCESS;
}

PetscErrorCode PoolFetchIndices(Pool *pool, EsslaDevice from, PetscInt count, const int32_t indices[], const PetscInt **fetched)
{
  PetscInt *copy = NULL;

  PetscFunctionBegin;
  *fetched = (const void *)indices;
  if (from == ESSLA_DEVICE_CPU && !INDICES_ARE_WIDE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolHostArray(pool, count, &copy));
  PetscCall(IndicesFetch(from, (size_t)count, indices, copy));
  *fetched = copy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PoolSendIndices(Pool *pool, PetscInt count, const PetscInt indices[], const int32_t **sent)
{
  int32_t *copy = NULL;

  PetscFunctionBegin;
  *sent = (const void *)indices;
  if (pool->device == ESSLA_DEVICE_CPU && !INDICES_ARE_WIDE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolDeviceArray(pool, count, &copy));
  if (pool->device == ESSLA_DEVICE_CPU) IndicesNarrow((size_t)count, indices, copy);
  else PetscCall(BytesCopyTo(pool->device, copy, indices, (size_t)count * sizeof *copy));
  *sent = copy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConfigureMatrix(const Pool *pool, EsslaMatrix *matrix)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAApplySettings(pool->settings, matrix));
  PetscCallESSLA(essla_matrix_set_pack(matrix, ESSLA_PACK_NEVER));
  PetscCallESSLA(essla_matrix_set_check(matrix, essla_package.verify ? ESSLA_CHECK_RESULTS : ESSLA_CHECK_NONE));
  PetscCallESSLA(essla_matrix_set_stream(matrix, pool->device == ESSLA_DEVICE_CUDA ? DeviceStream() : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConfigureProduct(const Pool *pool, EsslaProduct *product)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_product_set_accumulator(product, (EsslaAccumulator)pool->settings[SETTING_ACCUMULATOR]));
  PetscCallESSLA(essla_product_set_format(product, (EsslaFormat)pool->settings[SETTING_PRODUCT_FORMAT]));
  PetscCallESSLA(essla_product_set_workspace_limit(product, pool->settings[SETTING_WORKSPACE_LIMIT]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the latest holding. */
static PetscErrorCode CreateCore(Pool *pool, const Csr *csr, EsslaMatrix **matrix)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_create(pool->device, ESSLA_INDEX_INT32, CORE_SCALAR, matrix));
  pool->held->object = *matrix;
  pool->held->values = csr->typed_value;
  PetscCall(ConfigureMatrix(pool, *matrix));
  PetscCallESSLA(essla_matrix_set_csr(*matrix, csr->rows, csr->columns, csr->row_start, csr->column, csr->typed_value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PoolCreateCore(Pool *pool, const Csr *csr, EsslaMatrix **matrix)
{
  PetscFunctionBegin;
  PetscCall(Hold(pool, MATRIX));
  PetscCall(CreateCore(pool, csr, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PoolCreateMatrix(Pool *pool, const MatESSLAArrays *arrays, EsslaMatrix **matrix)
{
  Csr csr;

  PetscFunctionBegin;
  PetscCall(Hold(pool, MATRIX));
  PetscCall(MatESSLANarrowArrays(arrays, &pool->held->buffer.memory, &csr));
  PetscCall(CreateCore(pool, &csr, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PoolCreateProduct(Pool *pool, EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaMatrix *c, EsslaProduct **product)
{
  PetscFunctionBegin;
  PetscCall(Hold(pool, PRODUCT));
  PetscCallESSLA(essla_product_create(type, a, b, c, product));
  pool->held->object = *product;
  PetscCall(ConfigureProduct(pool, *product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before a numeric phase: the settings, the stream and any of the values may have changed. */
PetscErrorCode PoolRefresh(const Pool *pool)
{
  PetscFunctionBegin;
  for (const Holding *holding = pool->held; holding; holding = holding->next) {
    if (holding->kind == PRODUCT) PetscCall(ConfigureProduct(pool, holding->object));
    if (holding->kind != MATRIX) continue;
    PetscCall(ConfigureMatrix(pool, holding->object));
    PetscCallESSLA(essla_matrix_set_values(holding->object, holding->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The numeric phase, with its flops logged. */
PetscErrorCode PoolCompute(const Pool *pool, EsslaProduct *product, PetscScalar *values)
{
  int64_t multiplications;

  PetscFunctionBegin;
  PetscCallESSLA(essla_product_get_count(product, ESSLA_PRODUCT_COUNT_MULTIPLICATIONS, &multiplications));
  if (pool->device == ESSLA_DEVICE_CPU) {
    PetscCallESSLA(essla_product_compute(product, values));
    PetscCall(PetscLogFlops(2.0 * (PetscLogDouble)multiplications));
  } else PetscCall(DeviceCompute(product, values, 2.0 * (PetscLogDouble)multiplications));
  PetscFunctionReturn(PETSC_SUCCESS);
}
