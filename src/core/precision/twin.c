/* The exact matrix of rounded values that runs a matrix's products with dense ones. */
#include "core/error.h"
#include "core/memory.h"
#include "core/precision/precision.h"

/* Its counts pass to the matrix. */
void essla_drop_twin(EsslaMatrix *matrix)
{
  Rounding *rounding = matrix->rounding;
  if (!rounding || !rounding->twin) return;
  for (int operation = ESSLA_NORMAL; operation <= ESSLA_TRANSPOSE; operation++) {
    const SpmmState *from = &rounding->twin->operands[operation].spmm;
    SpmmState       *to   = &matrix->operands[operation].spmm;
    to->packed_products += from->packed_products;
    to->in_place_products += from->in_place_products;
    to->analyses += from->analyses;
    to->loads += from->loads;
  }
  essla_matrix_destroy(rounding->twin);
  matrix->backend->release(rounding->twin_values);
  rounding->twin            = NULL;
  rounding->twin_values     = NULL;
  rounding->twin_is_current = false;
}

/* Its values, and the tiles that an exact matrix would share with vector products. */
int64_t essla_twin_bytes(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const int64_t values = matrix->operands[ESSLA_NORMAL].csr.entries * (int64_t)sizeof(double);
  return values + essla_plan_bytes(&matrix->rounding->twin->operands[operation].plan);
}

static EsslaStatus make_twin(EsslaMatrix *matrix)
{
  Rounding  *rounding = matrix->rounding;
  const Csr *csr      = &matrix->operands[ESSLA_NORMAL].csr;
  TRY(essla_allocate(sizeof *rounding->twin, &rounding->twin));
  *rounding->twin    = (EsslaMatrix){.backend = matrix->backend};
  EsslaStatus status = matrix->backend->allocate((size_t)csr->entries * sizeof(double), &rounding->twin_values);
  if (status == ESSLA_OK)
    status = essla_matrix_set_csr(rounding->twin, csr->rows, csr->columns, csr->row_start, csr->column, rounding->twin_values);
  if (status != ESSLA_OK) essla_drop_twin(matrix);
  return status;
}

/* Makes dense_worker() current. */
EsslaStatus essla_ready_twin(EsslaMatrix *matrix)
{
  const Csr *csr = &matrix->operands[ESSLA_NORMAL].csr;
  if (!is_rounded(matrix)) return ESSLA_OK;
  TRY(essla_count_entries(matrix));
  if (csr->entries == 0) return ESSLA_OK;
  TRY(essla_start_rounding(matrix));
  Rounding *rounding = matrix->rounding;
  if (!rounding->twin) TRY(make_twin(matrix));
  EsslaMatrix *twin = rounding->twin;
  twin->run         = matrix->run;
  twin->pack        = matrix->pack;
  twin->kernel      = matrix->kernel;
  twin->spmm        = matrix->spmm;
  twin->observer    = matrix->observer;
  if (rounding->twin_is_current && watch_sees_change(&rounding->watch, csr)) essla_forget_values(matrix);
  if (rounding->twin_is_current) return ESSLA_OK;
  if (matrix->backend->values_moved) start_watch(&rounding->watch, csr); /* only the host's values can be read without waiting */
  notify(matrix, ESSLA_STEP_LOAD, false);
  const EsslaStatus status = essla_round_values(matrix, rounding->twin_values);
  notify(matrix, ESSLA_STEP_LOAD, true);
  essla_forget_values(twin);
  rounding->twin_is_current = status == ESSLA_OK;
  return status;
}
