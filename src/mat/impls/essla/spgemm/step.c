/* The two phases of one product of PETSc's matrices. A sequential one is a single term, written straight into the result. */
#include "spgemm.h"
#include "core/spgemm/room.h"

static const EsslaProductType core_types[] = {
    [MATPRODUCT_AB] = ESSLA_PRODUCT_AB,     [MATPRODUCT_AtB] = ESSLA_PRODUCT_ATB,   [MATPRODUCT_ABt] = ESSLA_PRODUCT_ABT,
    [MATPRODUCT_PtAP] = ESSLA_PRODUCT_PTAP, [MATPRODUCT_RARt] = ESSLA_PRODUCT_RART, [MATPRODUCT_ABC] = ESSLA_PRODUCT_ABC};

static PetscErrorCode CheckOperands(const Step *step, const Mat operands[])
{
  PetscFunctionBegin;
  for (int k = 0; k < step->operand_count; k++) {
    Mat       A = operands[k];
    PetscBool is_aij; /* or a subclass, to which it may have been converted since the symbolic phase */

    PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MatESSLAIsParallel(operands[0]) ? MATMPIAIJ : MATSEQAIJ, &is_aij));
    PetscCheck(is_aij && A->factortype == MAT_FACTOR_NONE, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "ESSLA multiplies unfactored AIJ matrices that are all sequential or all parallel, and operand %d is %s", k + 1,
               ((PetscObject)A)->type_name);
    /* The result of one of PETSc's sequential symbolic phases has its pattern, though it is not assembled. */
    PetscCheck(A->assembled || (A->preallocated && !A->was_assembled && !MatESSLAIsParallel(A) && A->product), PETSC_COMM_SELF,
               PETSC_ERR_ARG_WRONGSTATE, "Operand %d of the product is not assembled", k + 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperands(Step *step, const Mat operands[])
{
  PetscFunctionBegin;
  PetscCall(CheckOperands(step, operands));
  for (int k = 0; k < step->operand_count; k++)
    if (MatESSLACurrentDevice(operands[k]) == ESSLA_DEVICE_CUDA) step->pool.device = ESSLA_DEVICE_CUDA;
  for (int k = 0; k < step->operand_count; k++) {
    if (k > 0 && operands[k] == operands[k - 1]) step->operands[k] = step->operands[k - 1];
    else PetscCall(OperandCreate(&step->pool, operands[k], &step->operands[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Forgets any earlier analysis, and takes up the operands. The product runs on the GPU if any of them is there. */
PetscErrorCode StepBegin(Step *step, const Mat operands[])
{
  PetscFunctionBegin;
  PoolClear(&step->pool);
  *step = (Step){.pool = step->pool, .type = step->type, .keeps_pattern = step->keeps_pattern, .operand_count = OperandCount(step->type)};
  step->pool.comm   = PetscObjectComm((PetscObject)operands[0]);
  step->pool.device = ESSLA_DEVICE_CPU;
  PetscCallAgreed(&step->pool, CreateOperands(step, operands));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pattern's columns stay the core's. */
static PetscErrorCode AnalyseTerm(Pool *pool, Term *term, const void **column)
{
  const void *row_start;
  int64_t     rows, columns;

  PetscFunctionBegin;
  PetscCallESSLA(essla_product_analyse(term->product));
  PetscCallESSLA(essla_product_get_count(term->product, ESSLA_PRODUCT_COUNT_ROWS, &rows));
  PetscCallESSLA(essla_product_get_count(term->product, ESSLA_PRODUCT_COUNT_COLUMNS, &columns));
  PetscCallESSLA(essla_product_get_csr(term->product, &row_start, column, NULL));
  term->pattern = (Pattern){(PetscInt)rows, (PetscInt)columns, NULL, NULL};
  PetscCall(PoolFetchIndices(pool, pool->device, term->pattern.rows + 1, row_start, &term->pattern.row_start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyseTerms(Step *step)
{
  static const PetscInt no_rows[] = {0};
  Pool                 *pool      = &step->pool;
  const void           *column;

  PetscFunctionBegin;
  for (Term *term = step->terms; term < step->terms + step->term_count; term++) {
    term->pattern.row_start = no_rows;
    if (!term->product) continue;
    PetscCall(AnalyseTerm(pool, term, &column));
    PetscCall(PoolFetchIndices(pool, pool->device, PatternEntries(&term->pattern), column, &term->pattern.column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Copy(Pool *pool, PetscInt count, const PetscInt **array)
{
  PetscInt *copy;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, count, &copy));
  PetscCall(PetscArraycpy(copy, *array, count));
  *array = copy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pattern that the result has already, as the sum's first pieces. They are copies, since it may be preallocated anew. */
static PetscErrorCode AddOldPattern(Pool *pool, Mat C, Sum *sum)
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) {
    Piece *piece = &sum->pieces[sum->piece_count++];

    *piece = (Piece){.columns.shift = part == DIAGONAL ? sum->first_column : 0};
    PetscCall(PatternOfBlock(blocks[part], &piece->pattern));
    PetscCall(Copy(pool, PatternEntries(&piece->pattern), &piece->pattern.column));
    PetscCall(Copy(pool, piece->pattern.rows + 1, &piece->pattern.row_start));
    if (part == DIAGONAL) continue;
    PetscCall(MatMPIAIJGetSeqAIJ(C, NULL, NULL, &piece->columns.list));
    PetscCall(Copy(pool, piece->pattern.columns, &piece->columns.list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddDiagonal(Pool *pool, Mat C, Sum *sum)
{
  const PetscInt length = PetscMax(0, PetscMin(C->rmap->n, C->cmap->N - C->rmap->rstart));
  PetscInt      *steps;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, length + 1, &steps));
  for (PetscInt k = 0; k <= length; k++) steps[k] = k;
  sum->pieces[sum->piece_count++] = (Piece){.pattern = {length, length, steps, steps}, .columns.shift = C->rmap->rstart};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool SendsRows(const Step *step)
{
  return (PetscBool)(step->parallel && step->type != MATPRODUCT_AB);
}

/* Such a term is computed in the result's own array, which saves most of the memory and of the adding. */
static PetscBool IsInPlace(const Step *step, const Term *term)
{
  return (PetscBool)(term->is_own && step->pool.device == ESSLA_DEVICE_CPU);
}

static PetscErrorCode BeginSum(Step *step, Mat C)
{
  Sum        *sum = &step->sum;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(step->pool.comm, &ranks));
  *sum = (Sum){.rows = C->rmap->n, .first_column = C->cmap->rstart, .end_column = C->cmap->rend};
  PetscCall(PoolHostArray(&step->pool, MOST_TERMS * ranks + PARTS + 1, &sum->pieces));
  if (step->keeps_pattern) PetscCall(AddOldPattern(&step->pool, C, sum));
  if (C->force_diagonals) PetscCall(AddDiagonal(&step->pool, C, sum));
  for (Term *term = step->terms; term < step->terms + step->term_count; term++) {
    if (!term->product) continue;
    if (term->is_own) sum->bulk = &sum->pieces[sum->piece_count];
    if (IsInPlace(step, term)) sum->in_place = PETSC_TRUE;
    else PetscCallESSLA(essla_product_get_csr(term->product, NULL, NULL, (void **)&term->values));
    if (!SendsRows(step))
      sum->pieces[sum->piece_count++] =
          (Piece){.pattern = term->pattern, .rows = term->rows, .columns = term->columns, .values = term->values};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The sum includes a pattern that is kept, so it is the same pattern if it has no more entries. */
static PetscErrorCode AnalyseSum(Step *step, Mat C)
{
  Pool *pool  = &step->pool;
  Sum  *sum   = &step->sum;
  int   grown = !step->keeps_pattern;

  PetscFunctionBegin;
  PetscCallAgreed(pool, BeginSum(step, C));
  if (SendsRows(step)) PetscCall(ParallelCollectPieces(step, C));
  PetscCallAgreed(pool, SumMerge(pool, sum));
  for (int part = 0; !grown && part < (step->parallel ? PARTS : 1); part++)
    grown = sum->entries[part] > PatternEntries(&sum->pieces[part].pattern);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_INT, MPI_MAX, pool->comm));
  if (grown) PetscCall(ResultFromSum(pool, sum, C));
  PetscCallAgreed(pool, SumFinish(pool, sum));
  for (int k = 0; k < sum->piece_count; k++) PoolRelease(pool, sum->pieces[k].pattern.column);
  for (int part = 0; part < PARTS; part++) PoolRelease(pool, sum->row_start[part]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasPattern(Mat C, const Pattern *pattern, PetscBool *same)
{
  Pattern own;

  PetscFunctionBegin;
  PetscCall(PatternOfBlock(C, &own));
  PetscCall(PetscArraycmp(own.row_start, pattern->row_start, own.rows + 1, same));
  if (*same) PetscCall(PetscArraycmp(own.column, pattern->column, PatternEntries(&own), same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyseSequential(Step *step, Mat C)
{
  Term        *term = &step->terms[0];
  EsslaMatrix *cores[3];
  PetscBool    same = PETSC_FALSE;
  const void  *column;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) cores[k] = step->operands[k].blocks[DIAGONAL].local.core;
  step->term_count = 1;
  term->is_own     = PETSC_TRUE;
  PetscCall(PoolCreateProduct(&step->pool, core_types[step->type], cores[0], cores[1], cores[2], &term->product));
  if (step->keeps_pattern || C->force_diagonals) {
    PetscCall(AnalyseTerms(step));
    if (step->keeps_pattern) PetscCall(HasPattern(C, &term->pattern, &same));
    if (!same) PetscCall(AnalyseSum(step, C));
    else PoolRelease(&step->pool, term->pattern.column);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (step->pool.device == ESSLA_DEVICE_CPU && !INDICES_ARE_WIDE && !C->preallocated)
    essla_product_set_room(term->product, ResultOfferRoom, C);
  PetscCall(AnalyseTerm(&step->pool, term, &column));
  PetscCall(ResultFromTerm(&step->pool, &term->pattern, column, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. C has its sizes and its type. */
PetscErrorCode StepAnalyse(Step *step, const Mat operands[], Mat C)
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(StepBegin(step, operands));
  if (MatESSLAIsParallel(operands[0])) {
    PetscCall(ParallelCreateTerms(step, operands));
    PetscCall(StepCheckFitsNode(step, C));
    PetscCallAgreed(&step->pool, AnalyseTerms(step));
    PetscCall(AnalyseSum(step, C));
  } else PetscCall(AnalyseSequential(step, C));
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) PetscCall(IdentityOfBlock(blocks[part], &step->result[part]));
  step->analysed = step->keeps_pattern = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindChanges(const Step *step, const Mat operands[], Mat C, PetscBool *changed)
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(CheckOperands(step, operands));
  PetscCheck(C->assembled, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Assemble the product's result before computing it again");
  *changed = (PetscBool)!step->analysed;
  if (*changed) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < step->operand_count; k++) PetscCall(OperandCheck(&step->pool, operands[k], &step->operands[k], changed));
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) PetscCall(IdentityCheck(blocks[part], &step->result[part], changed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refresh(const Step *step)
{
  PetscFunctionBegin;
  PetscCall(PoolRefresh(&step->pool));
  for (int k = 0; k < step->operand_count; k++) PetscCall(OperandStage(&step->operands[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeTerms(const Step *step)
{
  PetscFunctionBegin;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term->product && !IsInPlace(step, term)) PetscCall(PoolCompute(&step->pool, term->product, term->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddUp(const Step *step, PetscScalar *const values[PARTS])
{
  PetscFunctionBegin;
  if (!step->sum.pieces || step->sum.in_place) PetscCall(PoolCompute(&step->pool, step->terms[0].product, values[DIAGONAL]));
  if (step->sum.pieces) PetscCall(SumAdd(&step->pool, &step->sum, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteResult(Step *step, Mat C)
{
  PetscScalar *values[PARTS] = {NULL, NULL};

  PetscFunctionBegin;
  PetscCall(ResultOpen(step, C, values));
  const PetscErrorCode error = AddUp(step, values);
  PetscCall(ResultClose(step, C, values));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. If an operand has been replaced, or it or the result has a new pattern, the symbolic phase is repeated first. */
PetscErrorCode StepCompute(Step *step, const Mat operands[], Mat C, PetscBool *analysed_again)
{
  Pool     *pool    = &step->pool;
  PetscBool changed = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCallAgreed(pool, FindChanges(step, operands, C, &changed));
  int anywhere = changed;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &anywhere, 1, MPI_INT, MPI_MAX, pool->comm));
  if (anywhere) {
    *analysed_again = PETSC_TRUE;
    PetscCallAgreed(pool, ResultCheckSizes(step->type, operands, C));
    PetscCall(StepAnalyse(step, operands, C));
  }
  PetscCallAgreed(pool, Refresh(step));
  if (step->parallel) PetscCall(ParallelUpdateFactors(step));
  if (step->sum.pieces) PetscCallAgreed(pool, ComputeTerms(step));
  if (SendsRows(step)) PetscCall(ParallelSendTerms(step));
  PetscCallAgreed(pool, WriteResult(step, C));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
