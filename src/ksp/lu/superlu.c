/* SuperLU's orderings, factors and triangular solves. It takes columns, so it is given the rows and factors the transpose. */
#include "lu.h"

#if ESSLA_HAVE_SUPERLU
  #include <slu_ddefs.h>
  #include <slu_sdefs.h>
  #ifdef __SSE__
    #include <xmmintrin.h>
  #endif

_Static_assert(sizeof(int_t) == sizeof(int), "ESSLA needs a SuperLU with 32-bit indices; build with SUPERLU=0 to do without");

/* A diagonal pivot is kept while it is this fraction of the largest. Refinement makes up for the growth that this allows. */
static const double DIAGONAL_THRESHOLD = 0.01;

/* The arguments of sp_ienv() */
enum { PANEL_COLUMNS = 1, RELAXED_COLUMNS = 2, EXPECTED_FILL = 6 };

struct LUFactors {
  EsslaScalarType precision;
  SuperMatrix     L, U;
  int            *row_position, *column_position; /* in SuperLU's sense */
  SuperLUStat_t   statistics;
};

/* Fill decays into fp32's subnormal range, where x86 is many times slower. In an equilibrated matrix it may as well be zero. */
static unsigned FlushSubnormals(PETSC_UNUSED EsslaScalarType precision)
{
  #ifdef __SSE__
  const unsigned mode = _MM_GET_FLUSH_ZERO_MODE();

  if (precision == ESSLA_SCALAR_FLOAT32) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  return mode;
  #else
  return 0;
  #endif
}

static void RestoreSubnormals(PETSC_UNUSED unsigned mode)
{
  #ifdef __SSE__
  _MM_SET_FLUSH_ZERO_MODE(mode);
  #endif
}

static Dtype_t DataType(EsslaScalarType precision)
{
  return precision == ESSLA_SCALAR_FLOAT32 ? SLU_S : SLU_D;
}

/* SuperLU works out its first allocations in an int, and aborts if that overflows. */
static PetscErrorCode Wrap(const Mat_ESSLALU *lu, void *values, NCformat *store, SuperMatrix *transpose)
{
  const LUMatrix  *A       = &lu->matrix;
  const PetscInt64 entries = A->row_start[A->n], work_bytes = (PetscInt64)A->n * (sp_ienv(PANEL_COLUMNS) + 4) * (int)sizeof(double);

  PetscFunctionBegin;
  PetscCheck(entries * sp_ienv(EXPECTED_FILL) < INT_MAX && work_bytes < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: %d rows with %" PetscInt64_FMT " nonzeros are too many for SuperLU's 32-bit counts", A->n, entries);
  *store = (NCformat){.nnz = (int)entries, .nzval = values, .rowind = A->column, .colptr = A->row_start};
  *transpose =
      (SuperMatrix){.Stype = SLU_NC, .Dtype = DataType(lu->precision), .Mtype = SLU_GE, .nrow = A->n, .ncol = A->n, .Store = store};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LURequireSuperLU(void)
{
  return PETSC_SUCCESS;
}

PetscErrorCode LUOrderBySuperLU(Mat_ESSLALU *lu)
{
  NCformat    store;
  SuperMatrix transpose;

  PetscFunctionBegin;
  PetscCall(Wrap(lu, NULL, &store, &transpose));
  get_perm_c(lu->diagonal_pivots ? MMD_AT_PLUS_A : COLAMD, &transpose, lu->position);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The magnitude of an entry of L, or of one of U that lies in a supernode's square. */
static double SupernodeEntry(const LUFactors *factors, int row, int column)
{
  const SCformat *L     = factors->L.Store;
  const int      *start = &L->rowind_colptr[L->sup_to_col[L->col_to_sup[column]]];

  for (int k = start[0]; k < start[1]; k++)
    if (L->rowind[k] == row) return fabs(scalar_at(factors->precision, L->nzval, L->nzval_colptr[column] + k - start[0]));
  return 0;
}

/* The sum of the magnitudes that elimination took from a step's pivot. */
static double Subtracted(const LUFactors *factors, int step)
{
  const SCformat *L   = factors->L.Store;
  const NCformat *U   = factors->U.Store;
  double          sum = 0;

  for (int k = U->colptr[step]; k < U->colptr[step + 1]; k++)
    sum += SupernodeEntry(factors, step, U->rowind[k]) * fabs(scalar_at(factors->precision, U->nzval, k));
  for (int earlier = L->sup_to_col[L->col_to_sup[step]]; earlier < step; earlier++)
    sum += SupernodeEntry(factors, step, earlier) * SupernodeEntry(factors, earlier, step);
  return sum;
}

/* Equilibration leaves small entries beside a large column, and they make small pivots that no cancellation has spoilt. One that is
   far below every entry may come of an earlier step's cancellation. */
static bool IsSmallButSound(const Mat_ESSLALU *lu, int step, double pivot)
{
  return pivot <= lu->zero_pivot && pivot > sqrt(lu->zero_pivot) * lu->least_entry &&
         pivot > lu->zero_pivot * Subtracted(lu->factors, step);
}

/* The pivots are on the diagonals of L's supernodes. `zero_step` counts from 1, and is 0 if none is exactly zero. */
static LUFacts Inspect(const Mat_ESSLALU *lu, int zero_step)
{
  const LUFactors *factors = lu->factors;
  const SCformat  *L       = factors->L.Store;
  const NCformat  *U       = factors->U.Store;
  const int        n       = factors->L.ncol;
  const double     values = (double)L->nzval_colptr[n] + U->colptr[n], indices = (double)L->rowind_colptr[n] + U->colptr[n];
  LUFacts          facts = {
               .entries = values, .bytes = values * (double)scalar_bytes(factors->precision) + indices * sizeof(int), .least_pivot = INFINITY};

  for (int row = 0; row < n && !isnan(facts.least_pivot); row++) {
    const int step = factors->column_position[row];

    if (zero_step && step != zero_step - 1) continue;
    const double pivot =
        zero_step ? 0 : fabs(scalar_at(factors->precision, L->nzval, L->nzval_colptr[step] + step - L->sup_to_col[L->col_to_sup[step]]));
    if (isfinite(pivot) && (pivot >= facts.least_pivot || IsSmallButSound(lu, step, pivot))) continue;
    facts.least_pivot     = isfinite(pivot) ? pivot : NAN;
    facts.least_pivot_row = row;
  }
  return facts;
}

PetscErrorCode LUFactorsCreate(Mat_ESSLALU *lu, void *values)
{
  const int         n = lu->matrix.n;
  superlu_options_t options;
  NCformat          store;
  SuperMatrix       transpose, ordered;
  GlobalLU_t        memory;
  LUFactors        *factors;
  int              *tree, info;

  PetscFunctionBegin;
  PetscCall(Wrap(lu, values, &store, &transpose));
  PetscCall(PetscNew(&lu->factors));
  factors            = lu->factors;
  factors->precision = lu->precision;
  StatInit(&factors->statistics);
  PetscCall(PetscMalloc2(n, &factors->row_position, n, &factors->column_position));
  PetscCall(PetscArraycpy(factors->column_position, lu->position, n));
  PetscCall(PetscMalloc1(n, &tree));
  set_default_options(&options);
  if (lu->diagonal_pivots) {
    options.SymmetricMode   = YES;
    options.DiagPivotThresh = DIAGONAL_THRESHOLD;
  }
  sp_preorder(&options, &transpose, factors->column_position, tree, &ordered);
  const unsigned mode = FlushSubnormals(lu->precision);
  (lu->precision == ESSLA_SCALAR_FLOAT32 ? sgstrf : dgstrf)(&options, &ordered, sp_ienv(RELAXED_COLUMNS), sp_ienv(PANEL_COLUMNS), tree,
                                                            NULL, 0, factors->column_position, factors->row_position, &factors->L,
                                                            &factors->U, &memory, &factors->statistics, &info);
  RestoreSubnormals(mode);
  Destroy_CompCol_Permuted(&ordered);
  PetscCall(PetscFree(tree));
  PetscCall(PetscLogFlops(factors->statistics.ops[FACT]));
  if (factors->L.Store) lu->facts = Inspect(lu, info);
  else PetscCall(LUFactorsDestroy(&lu->factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LUFactorsSolve(LUFactors *factors, EsslaOperation operation, void *vector)
{
  const int   n     = factors->L.ncol;
  DNformat    store = {.lda = n, .nzval = vector};
  SuperMatrix dense = {.Stype = SLU_DN, .Dtype = DataType(factors->precision), .Mtype = SLU_GE, .nrow = n, .ncol = 1, .Store = &store};
  int         info;

  PetscFunctionBegin;
  const unsigned mode = FlushSubnormals(factors->precision);
  (factors->precision == ESSLA_SCALAR_FLOAT32 ? sgstrs : dgstrs)(operation == ESSLA_NORMAL ? TRANS : NOTRANS, &factors->L, &factors->U,
                                                                 factors->column_position, factors->row_position, &dense,
                                                                 &factors->statistics, &info);
  RestoreSubnormals(mode);
  PetscCheck(info == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "ESSLA: SuperLU's solve refused its argument %d", -info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LUFactorsDestroy(LUFactors **factors)
{
  PetscFunctionBegin;
  if (!*factors) PetscFunctionReturn(PETSC_SUCCESS);
  if ((*factors)->L.Store) {
    Destroy_SuperNode_Matrix(&(*factors)->L);
    Destroy_CompCol_Matrix(&(*factors)->U);
  }
  StatFree(&(*factors)->statistics);
  PetscCall(PetscFree2((*factors)->row_position, (*factors)->column_position));
  PetscCall(PetscFree(*factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

PetscErrorCode LURequireSuperLU(void)
{
  PetscFunctionBegin;
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP_SYS,
          "The solver type essla needs SuperLU, and ESSLA was built without it. Install SuperLU 5.3 or later, and run make SUPERLU=1");
}

PetscErrorCode LUOrderBySuperLU(PETSC_UNUSED Mat_ESSLALU *lu)
{
  return LURequireSuperLU();
}

PetscErrorCode LUFactorsCreate(PETSC_UNUSED Mat_ESSLALU *lu, PETSC_UNUSED void *values)
{
  return LURequireSuperLU();
}

PetscErrorCode LUFactorsSolve(PETSC_UNUSED LUFactors *factors, PETSC_UNUSED EsslaOperation operation, PETSC_UNUSED void *vector)
{
  return LURequireSuperLU();
}

PetscErrorCode LUFactorsDestroy(PETSC_UNUSED LUFactors **factors)
{
  return PETSC_SUCCESS;
}

#endif
