/* Fused products: when they pack, the room that they need, and which of the backend's kernels they run. */
#include "core/solve/fused.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/model/model.h"
#include "core/solve/vectors.h"

/* A room that has become too small is kept, as a captured graph may still use it. */
struct FusedRoom {
  void             *memory;
  size_t            bytes;
  struct FusedRoom *smaller;
};

void essla_drop_fused_rooms(EsslaMatrix *matrix)
{
  for (Operand *operand = matrix->operands; operand < matrix->operands + 2; operand++)
    while (operand->fused_room) {
      struct FusedRoom *room = operand->fused_room;
      operand->fused_room    = room->smaller;
      matrix->backend->release(room->memory);
      free(room);
    }
}

static EsslaStatus reserve_room(const EsslaMatrix *matrix, Operand *operand, size_t bytes)
{
  if (operand->fused_room && operand->fused_room->bytes >= bytes) return ESSLA_OK;
  struct FusedRoom *room;
  TRY(essla_allocate(sizeof *room, &room));
  *room              = (struct FusedRoom){NULL, bytes, operand->fused_room};
  EsslaStatus status = matrix->backend->allocate(LARGER(bytes, 1), &room->memory);
  if (status == ESSLA_OK) status = matrix->backend->vectors->zero(&matrix->run, room->memory, bytes);
  if (status == ESSLA_OK) operand->fused_room = room;
  else {
    matrix->backend->release(room->memory);
    free(room);
  }
  return status;
}

static EsslaStatus check_kind(const EsslaMatrix *matrix, EsslaOperation operation, EsslaScalarType scalar, int32_t columns)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  REQUIRE_ENUM(scalar, ESSLA_SCALAR_FLOAT32);
  REQUIRE(columns >= 1 && columns <= MOST_COLUMNS, "a fused product takes 1 to %d columns, not %d", MOST_COLUMNS, columns);
  REQUIRE(matrix->scalar == ESSLA_SCALAR_FLOAT64, "a fused product needs a matrix with fp64 values");
  REQUIRE(matrix->precision == (scalar == ESSLA_SCALAR_FLOAT32 ? ESSLA_PRECISION_SINGLE : ESSLA_PRECISION_EXACT),
          "a fused product needs single precision for fp32 vectors, and exact for fp64 ones");
  return ESSLA_OK;
}

/* Then the product visits only the rows that have entries, which needs them listed but not packed. */
static bool is_mostly_empty(const Csr *csr)
{
  return csr->entries < csr->rows;
}

static bool scatters(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand *operand = &matrix->operands[operation];
  return operation == ESSLA_TRANSPOSE && !operand->is_loaded && matrix->backend->fused->scatter && !is_mostly_empty(&operand->csr);
}

/* Completes a job whose product is set. It allocates only what an earlier one has not. */
static EsslaStatus ready_job(EsslaMatrix *matrix, EsslaOperation operation, FusedJob *job)
{
  const FusedBackend *fused   = matrix->backend->fused;
  Operand            *operand = &matrix->operands[operation];
  const bool          scatter = scatters(matrix, operation);
  if (operation == ESSLA_TRANSPOSE && !operand->is_loaded && !scatter) TRY(essla_transpose_pattern(matrix));
  job->csr  = &matrix->operands[scatter ? ESSLA_NORMAL : operation].csr;
  job->plan = operand->is_loaded ? &operand->plan : NULL;
  TRY(reserve_room(matrix, operand, (scatter ? fused->scatter_room : fused->room)(&matrix->run, job)));
  job->room = operand->fused_room->memory;
  return ESSLA_OK;
}

static bool packing_repays(const EsslaMatrix *matrix, EsslaOperation operation, EsslaScalarType scalar, int32_t columns, int64_t products)
{
  enum { COLUMNS_PER_PRODUCT = 8 }; /* so many more take about as long as the first */
  const Operand *operand = &matrix->operands[operation];
  if (matrix->pack == ESSLA_PACK_NEVER || operand->csr.entries == 0 || operand->out_of_memory) return false;
  if (matrix->pack == ESSLA_PACK_ALWAYS) return true;
  if (is_mostly_empty(&operand->csr)) return false;
  const Payback payback = essla_vector_payback(matrix, operation, scalar_bytes(scalar));
  return products >= (operand->has_plan ? payback.products_per_load : payback.products_per_analysis) / (1 + columns / COLUMNS_PER_PRODUCT);
}

static EsslaStatus pack(EsslaMatrix *matrix, EsslaOperation operation)
{
  const bool        had_pattern = matrix->transposed_pattern;
  const EsslaStatus status      = essla_pack(matrix, operation);
  /* The transposed pattern is larger than the packed copy, and only the next load would read it. */
  if (status == ESSLA_OK && !had_pattern && matrix->backend->fused->scatter) essla_drop_transposed_pattern(matrix);
  return status == ESSLA_ERROR_MEMORY ? ESSLA_OK : status; /* without memory, the product can still run in place */
}

EsslaStatus essla_prepare_fused(EsslaMatrix *matrix, EsslaOperation operation, EsslaScalarType scalar, int32_t columns,
                                int64_t expected_products)
{
  TRY(check_kind(matrix, operation, scalar, columns));
  TRY(essla_count_entries(matrix));
  const Operand *operand = &matrix->operands[operation];
  if (operand->csr.rows == 0) return ESSLA_OK;
  if (!operand->is_loaded && packing_repays(matrix, operation, scalar, columns, expected_products)) TRY(pack(matrix, operation));
  return ready_job(matrix, operation, &(FusedJob){.product = plain_product(scalar, columns, 1, NULL, NULL)});
}

EsslaStatus essla_multiply_fused(EsslaMatrix *matrix, EsslaOperation operation, const Fused *product)
{
  TRY(check_kind(matrix, operation, product->scalar, product->columns));
  TRY(essla_count_entries(matrix));
  const Backend *backend = matrix->backend;
  Operand       *operand = &matrix->operands[operation];
  REQUIRE(product->own == 0 || operand->csr.rows == operand->csr.columns, "only a square matrix's product can add x itself");
  if (operand->csr.rows == 0)
    return product->w ? backend->vectors->zero(&matrix->run, product->dots, (size_t)product->columns * sizeof(double)) : ESSLA_OK;

  FusedJob job = {.product = *product};
  if (product->keep == 0) job.product.z = NULL;
  TRY(ready_job(matrix, operation, &job));
  if (job.plan) operand->packed_products++;
  else operand->in_place_products++;
  return (scatters(matrix, operation) ? backend->fused->scatter : backend->fused->apply)(&matrix->run, &job);
}
