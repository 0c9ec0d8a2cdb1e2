/* From PETSc's vectors and dense matrices to a solve's own arrays, and back. */
#include "refine.h"
#include <petsc/private/pcimpl.h>
#include <petsc/private/vecimpl.h>

static PetscErrorCode ChooseMethod(const KSP_ESSLA *essla, Mat matrix, const Method **method)
{
  PetscBool known, definite;

  PetscFunctionBegin;
  PetscCall(MatIsSPDKnown(matrix, &known, &definite));
  if (essla->method == KSP_ESSLA_AUTO) *method = known && definite ? &essla_cg : &essla_gmres;
  else *method = essla->method == KSP_ESSLA_CG ? &essla_cg : essla->method == KSP_ESSLA_GMRES ? &essla_gmres : &essla_bcgs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowOperator(Solve *s)
{
  KSP_ESSLA *essla = s->essla;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(s->ksp->pc, &s->matrix, NULL));
  PetscCheck(s->matrix->rmap->N == s->matrix->cmap->N && s->matrix->rmap->n == s->matrix->cmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA: the solver needs a square matrix whose rows and columns are divided alike, not %" PetscInt_FMT " x %" PetscInt_FMT
             " with %" PetscInt_FMT " x %" PetscInt_FMT " on this rank",
             s->matrix->rmap->N, s->matrix->cmap->N, s->matrix->rmap->n, s->matrix->cmap->n);
  PetscCall((s->ksp->transpose_solve ? MatGetTransposeNullSpace : MatGetNullSpace)(s->matrix, &s->null_space));
  s->weight = 1;
  if (!MatHasOperator(s->matrix)) {
    PetscCall(OperatorRelease(&essla->A));
    /* The matrix cannot say where it works: PETSc marks every shell as bound to the CPU. */
    PetscFunctionReturn(PlaceOfMat(s->matrix, DeviceOfVec(s->ksp->vec_rhs), &s->place));
  }
  PetscCall(OperatorFollow(s->matrix, &essla->A));
  PetscCall(OperatorGetWeight(essla->A, &s->weight));
  s->A     = essla->A;
  s->place = s->A->place;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyWorkVectors(KSP_ESSLA *essla)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&essla->in));
  PetscCall(VecDestroy(&essla->out));
  PetscCall(VecDestroy(&essla->built));
  PetscCall(MatDestroy(&essla->many_in));
  PetscCall(MatDestroy(&essla->many_out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool AreOfOneKind(Vec a, Vec b)
{
  return strcmp(((PetscObject)a)->type_name, ((PetscObject)b)->type_name) == 0 && DeviceOfVec(a) == DeviceOfVec(b);
}

/* The matrix may have another size than at the last solve, and the right-hand side another type or device, with no KSPReset() between.
   Blocks are left only by a solve that failed. */
static PetscErrorCode FollowVectors(const Solve *s)
{
  KSP_ESSLA *essla = s->essla;
  PetscBool  fits  = PETSC_TRUE;

  PetscFunctionBegin;
  if (essla->in) PetscCall(PetscLayoutCompare(essla->in->map, s->matrix->rmap, &fits));
  if (essla->in && !s->dense && !AreOfOneKind(essla->in, s->ksp->vec_rhs)) fits = PETSC_FALSE;
  if (!fits || essla->many_in) PetscCall(DestroyWorkVectors(essla));
  if (!essla->in) PetscCall(s->dense ? MatCreateVecs(s->matrix, &essla->in, NULL) : DuplicateVecOnItsDevice(s->ksp->vec_rhs, &essla->in));
  if (!essla->out) PetscCall(DuplicateVecOnItsDevice(essla->in, &essla->out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFits(Vec vector, const char name[], Mat matrix)
{
  PetscBool fits;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCompare(vector->map, matrix->rmap, &fits));
  PetscCheck(fits, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA: %s has %" PetscInt_FMT " rows, %" PetscInt_FMT " on this rank, but the matrix has %" PetscInt_FMT
             " and %" PetscInt_FMT,
             name, vector->map->N, vector->map->n, matrix->rmap->N, matrix->rmap->n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(KSP ksp, Mat dense, Solve *s)
{
  KSP_ESSLA *essla = ksp->data;

  PetscFunctionBegin;
  *s          = (Solve){.ksp = ksp, .essla = essla, .dense = dense, .operation = ksp->transpose_solve ? ESSLA_TRANSPOSE : ESSLA_NORMAL};
  ksp->its    = 0;
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(FollowOperator(s));
  PetscCall(ChooseMethod(essla, s->matrix, &s->method));
  s->rows        = s->matrix->rmap->n;
  s->columns     = dense ? dense->cmap->N : 1;
  s->restart     = s->method->keeps_directions ? 0 : PetscMax(PetscMin(essla->restart, PetscMin(ksp->max_it, s->matrix->rmap->N)), 1);
  s->sweep       = (Sweep){.scalar = s->A ? ESSLA_SCALAR_FLOAT32 : ESSLA_SCALAR_FLOAT64, .rows = s->rows, .columns = s->columns};
  essla->outcome = (Outcome){.method = s->method, .device = s->place.device, .scalar = s->sweep.scalar};
  PetscCall(PetscObjectTypeCompare((PetscObject)s->matrix, MATMFFD, &essla->outcome.is_differenced));
  if (!dense) PetscCall(CheckFits(ksp->vec_rhs, "the right-hand side", s->matrix));
  if (!dense) PetscCall(CheckFits(ksp->vec_sol, "the solution", s->matrix));
  PetscCall(FollowVectors(s));
  PetscCallOnEachRank(ksp, ReserveWide(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Monitors and tests may ask for the iterate meanwhile. */
static PetscErrorCode Run(Solve *s)
{
  PetscFunctionBegin;
  if (s->ksp->guess_zero) PetscCall(ZeroArray(s, Wide(s->x)));
  s->essla->running          = s;
  const PetscErrorCode error = Refine(s, s->ksp->guess_zero);
  s->essla->running          = NULL;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPSolve_ESSLA(KSP ksp)
{
  Solve s;

  PetscFunctionBegin;
  PetscCall(Begin(ksp, NULL, &s));
  PetscCall(ColumnFromVec(&s, ksp->vec_rhs, 1, 0, Wide(s.b), 0));
  if (!ksp->guess_zero) PetscCall(ColumnFromVec(&s, ksp->vec_sol, 1, 0, Wide(s.x), 0));
  PetscCall(Run(&s));
  PetscCall(ColumnToVec(&s, Wide(s.x), 0, ksp->vec_sol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPBuildSolution_ESSLA(KSP ksp, Vec v, Vec *V)
{
  KSP_ESSLA *essla = ksp->data;
  Solve     *s     = essla->running;

  PetscFunctionBegin;
  if (!s) PetscFunctionReturn(KSPBuildSolutionDefault(ksp, v, V));
  if (!v && !essla->built) PetscCall(DuplicateVecOnItsDevice(ksp->vec_sol, &essla->built));
  if (!v) v = essla->built;
  PetscCall(BufferReserve(&essla->iterate, s->place.device, (size_t)s->rows * sizeof(double)));
  double *x = essla->iterate.memory;
  PetscCall(BlendColumns(s, ALL_COLUMNS, Wide(s->x), NULL, 0, Wide(x)));
  if (s->age > 0) PetscCall(AddCorrection(s, VectorOf(s, SPARE), x));
  PetscCall(ColumnToVec(s, Wide(x), 0, v));
  if (V) *V = v;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSPSolve() does this for a single right-hand side. */
static PetscErrorCode GetLeftNullSpace(KSP ksp, MatNullSpace *null_space)
{
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &matrix, NULL));
  PetscCall((ksp->transpose_solve ? MatGetNullSpace : MatGetTransposeNullSpace)(matrix, null_space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveTogether(KSP ksp, Mat B, Mat X)
{
  MatNullSpace left;
  Solve        s;

  PetscFunctionBegin;
  PetscCall(Begin(ksp, B, &s));
  PetscCall(ColumnsFromDense(&s, B, 1, Wide(s.b)));
  PetscCall(GetLeftNullSpace(ksp, &left));
  PetscCall(RemoveNullSpace(&s, left, s.b));
  if (!ksp->guess_zero) PetscCall(ColumnsFromDense(&s, X, 1, Wide(s.x)));
  PetscCall(Run(&s));
  PetscCall(ColumnsToDense(&s, Wide(s.x), X));
  PetscCall(MatDestroy(&s.essla->many_in));
  PetscCall(MatDestroy(&s.essla->many_out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveColumns(KSP ksp, Mat B, Mat X, PetscInt first, PetscInt end)
{
  Mat some_B, some_X;

  PetscFunctionBegin;
  if (end - first == B->cmap->N) PetscFunctionReturn(SolveTogether(ksp, B, X));
  PetscCall(MatDenseGetSubMatrix(B, PETSC_DECIDE, PETSC_DECIDE, first, end, &some_B));
  PetscCall(MatDenseGetSubMatrix(X, PETSC_DECIDE, PETSC_DECIDE, first, end, &some_X));
  PetscCall(SolveTogether(ksp, some_B, some_X));
  PetscCall(MatDenseRestoreSubMatrix(X, &some_X));
  PetscCall(MatDenseRestoreSubMatrix(B, &some_B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The column becomes the KSP's own problem, which is where monitors and tests look for it. */
static PetscErrorCode SolveColumnAlone(KSP ksp, Mat B, Mat X, PetscInt column)
{
  MatNullSpace left;
  Mat          matrix;
  Vec          view;

  PetscFunctionBegin;
  PetscCall(VecDestroy(&ksp->vec_rhs));
  PetscCall(VecDestroy(&ksp->vec_sol));
  PetscCall(PCGetOperators(ksp->pc, &matrix, NULL));
  PetscCall(MatCreateVecs(matrix, &ksp->vec_sol, &ksp->vec_rhs));
  PetscCall(MatDenseGetColumnVecRead(B, column, &view));
  PetscCall(VecCopy(view, ksp->vec_rhs));
  PetscCall(MatDenseRestoreColumnVecRead(B, column, &view));
  PetscCall(GetLeftNullSpace(ksp, &left));
  if (left) PetscCall(MatNullSpaceRemove(left, ksp->vec_rhs));
#if PETSC_VERSION_GE(3, 26, 0)
  ksp->mat_rhs = NULL;
#endif
  PetscCall(MatDenseGetColumnVec(X, column, &view));
  PetscCall(VecCopy(view, ksp->vec_sol));
  PetscCall(PCPreSolve(ksp->pc, ksp));
  PetscCall(KSPSolve_ESSLA(ksp));
  PetscCall(PCPostSolve(ksp->pc, ksp));
  PetscCall(VecCopy(ksp->vec_sol, view));
  PetscCall(MatDenseRestoreColumnVec(X, column, &view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The most columns to solve together. Other ranks and other preconditioners always give them something to share. */
static PetscErrorCode ChooseWidth(KSP ksp, Mat matrix, PetscInt columns, PetscInt *width)
{
  KSP_ESSLA           *essla     = ksp->data;
  const EsslaOperation operation = ksp->transpose_solve ? ESSLA_TRANSPOSE : ESSLA_NORMAL;
  EsslaMatrix         *core;
  PetscBool            is_diagonal;

  PetscFunctionBegin;
  *width = PetscMin(columns, MOST_COLUMNS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp->pc, &is_diagonal, PCNONE, PCJACOBI, ""));
  PetscCall(OperatorFollow(matrix, &essla->A));
  if (*width < 2 || !is_diagonal || essla->A->place.ranks > 1 || essla->A->place.device != ESSLA_DEVICE_CPU)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorPrepare(essla->A, operation, ESSLA_SCALAR_FLOAT32, *width, PetscMin(ksp->max_it, MANY_PRODUCTS)));
  PetscCall(OperatorGetCore(essla->A, ESSLA_SCALAR_FLOAT32, LOCAL, &core));
  if (essla_iterates_faster_alone(core, operation, (int32_t)*width)) *width = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Monitors, a caller's test and a preconditioner that transforms the system expect one right-hand side. An operator without entries
   has nothing to share between several. */
PetscErrorCode KSPMatSolve_ESSLA(KSP ksp, Mat B, Mat X)
{
  KSP_ESSLA         *essla      = ksp->data;
  KSPConvergedReason reason     = KSP_CONVERGED_ATOL;
  PetscInt           iterations = 0, width = 1;
  PetscReal          norm    = 0;
  Outcome            outcome = {0};
  PetscBool          is_multigrid;
  Mat                matrix;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &matrix, NULL));
  PetscCheck(B->rmap->n == matrix->rmap->n && X->rmap->n == matrix->rmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA: this rank has %" PetscInt_FMT " rows of the matrix, but %" PetscInt_FMT " of B and %" PetscInt_FMT " of X",
             matrix->rmap->n, B->rmap->n, X->rmap->n);
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCESSLA, &is_multigrid));
  const bool transforms = (ksp->pc->ops->presolve || ksp->pc->ops->postsolve) && !is_multigrid; /* whose step only picks a precision */
  const bool as_vectors = IsWatched(ksp) || transforms || !MatHasOperator(matrix);
  if (!as_vectors) PetscCall(ChooseWidth(ksp, matrix, B->cmap->N, &width));
  for (PetscInt first = 0; first < B->cmap->N; first += width) {
    PetscCall(as_vectors ? SolveColumnAlone(ksp, B, X, first) : SolveColumns(ksp, B, X, first, PetscMin(first + width, B->cmap->N)));
    reason     = WorseReason(reason, ksp->reason);
    iterations = PetscMax(iterations, ksp->its);
    norm       = hypot(norm, ksp->rnorm);
    if (!outcome.raised) outcome = essla->outcome;
    ksp->totalits += ksp->its;
  }
  ksp->reason          = reason;
  ksp->its             = iterations;
  ksp->rnorm           = norm;
  essla->outcome       = outcome;
  essla->outcome.width = width;
  PetscFunctionReturn(PETSC_SUCCESS);
}
