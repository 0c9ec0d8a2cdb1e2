/* A first sparse product through ESSLA's core interface, and the prediction of its size. */
#include "peers.h"

enum { PREDICTIONS = 5 };

typedef struct {
  EsslaMatrix  *A, *P;
  EsslaProduct *product;
} Operands;

static void Clear(Operands *operands)
{
  essla_product_destroy(operands->product);
  essla_matrix_destroy(operands->P);
  essla_matrix_destroy(operands->A);
  *operands = (Operands){0};
}

static PetscErrorCode StartAfresh(const Contender *contender)
{
  const Arena *arena    = contender->arena;
  Operands    *operands = contender->data;

  PetscFunctionBeginUser;
  Clear(operands);
  PetscCall(ArenaCreateCoreMatrix(arena, &arena->resident, &operands->A));
  if (arena->prolongator) PetscCall(ArenaCreateCoreMatrix(arena, &arena->resident_prolongator, &operands->P));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(const Contender *contender, PETSC_UNUSED PetscInt once)
{
  Operands *operands = contender->data;

  PetscFunctionBeginUser;
  PetscCallCore(essla_product_create(operands->P ? ESSLA_PRODUCT_PTAP : ESSLA_PRODUCT_AB, operands->A,
                                     operands->P ? operands->P : operands->A, NULL, &operands->product));
  PetscCallCore(essla_product_compute(operands->product, NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  EsslaProduct *product = ((const Operands *)contender->data)->product;
  const void   *row_start, *column_index;
  void         *values;
  int64_t       peak;

  PetscFunctionBeginUser;
  PetscCallCore(essla_product_get_count(product, ESSLA_PRODUCT_COUNT_PEAK_BYTES, &peak));
  if (contender->arena->layout == LAYOUT_GPU) contender->timing->memory_bytes = (double)peak;
  PetscCallCore(essla_product_get_csr(product, &row_start, &column_index, &values));
  PetscCall(ArenaCheckCsr(contender->arena, row_start, column_index, values, cause));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  PetscFunctionBeginUser;
  Clear(contender->data);
  PetscCall(PetscFree(contender->data));
  PetscFunctionReturn(0);
}

static PetscErrorCode Predict(const Contender *contender)
{
  const Arena    *arena    = contender->arena;
  const Operands *operands = contender->data;
  double          samples[PREDICTIONS], start, end, spread;
  int64_t         entries;

  PetscFunctionBeginUser;
  for (int i = 0; i < PREDICTIONS; i++) {
    PetscCall(StartAfresh(contender));
    PetscCall(MachineClock(arena->machine, arena->layout, &start));
    PetscCallCore(essla_predict_product_size(operands->A, operands->A, &entries, NULL));
    PetscCall(MachineClock(arena->machine, arena->layout, &end));
    samples[i] = end - start;
  }
  contender->prediction->entries = (double)entries;
  PetscCall(SummariseSamples(PREDICTIONS, samples, &contender->prediction->seconds, &spread));
  PetscFunctionReturn(0);
}

PetscErrorCode CoreSpGEMMSetUp(Contender *contender)
{
  Operands *operands;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&operands));
  contender->data    = operands;
  contender->run     = Multiply;
  contender->reset   = StartAfresh;
  contender->check   = Check;
  contender->destroy = Destroy;
  if (contender->arena->operation == OPERATION_SQUARE) PetscCall(Predict(contender));
  PetscFunctionReturn(0);
}
