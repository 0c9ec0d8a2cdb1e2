/* KSPMatSolve(). */
#include "trials.h"

typedef struct {
  System system;
  Mat    B, X;
} Many;

/* The columns differ in size by far more than fp32's range. The second is zero, and the third is so smooth that it ends at another time. */
static PetscErrorCode MakeRightSide(const System *system, PetscInt column)
{
  PetscFunctionBeginUser;
  PetscCall(column == 2 ? VecSet(system->x, 1) : FillVector(column + 1, system->x));
  PetscCall(MatMult(system->A, system->x, system->b));
  PetscCall(VecScale(system->b, column == 1 ? 0 : pow(1e30, column % 3 - 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetColumn(Mat B, PetscInt column, Vec values)
{
  Vec view;

  PetscFunctionBeginUser;
  PetscCall(MatDenseGetColumnVecWrite(B, column, &view));
  PetscCall(VecCopy(values, view));
  PetscCall(MatDenseRestoreColumnVecWrite(B, column, &view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ManyCreate(const Problem *problem, PetscInt columns, Many *many)
{
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(problem, &many->system));
  PetscCall(VecGetLocalSize(many->system.b, &rows));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, PETSC_DECIDE, columns, NULL, &many->B));
  PetscCall(MatAssemblyBegin(many->B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(many->B, MAT_FINAL_ASSEMBLY));
  if (strcmp(aij_type, MATAIJCUSPARSE) == 0) PetscCall(MatConvert(many->B, MATDENSECUDA, MAT_INPLACE_MATRIX, &many->B));
  PetscCall(MatDuplicate(many->B, MAT_DO_NOT_COPY_VALUES, &many->X));
  for (PetscInt column = 0; column < columns; column++) {
    PetscCall(MakeRightSide(&many->system, column));
    PetscCall(SetColumn(many->B, column, many->system.b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ManyDestroy(Many *many)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&many->B));
  PetscCall(MatDestroy(&many->X));
  PetscCall(SystemDestroy(&many->system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each column from `first` on must meet the tolerance by itself. */
static PetscErrorCode SolveMany(Many *many, PetscInt first, Result *result)
{
  PetscInt columns;
  Vec      view;

  PetscFunctionBeginUser;
  PetscCall(KSPMatSolve(many->system.ksp, many->B, many->X));
  PetscCall(MatGetSize(many->B, NULL, &columns));
  for (PetscInt column = first; column < columns; column++) {
    PetscCall(MakeRightSide(&many->system, column));
    PetscCall(MatDenseGetColumnVecRead(many->X, column, &view));
    PetscCall(VecCopy(view, many->system.x));
    PetscCall(MatDenseRestoreColumnVecRead(many->X, column, &view));
    PetscCall(Examine(&many->system, PETSC_FALSE, result));
    DEMAND(result->residual <= (column == 1 ? 0 : 1.001e-10), "column %" PetscInt_FMT " of %" PetscInt_FMT " ends at %g, with %s", column,
           columns, result->residual, KSPConvergedReasons[result->reason]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Widths(const char *method)
{
  static const struct {
    const Problem *problem;
    PetscInt       columns;
    const char    *options;
  } cases[] = {{&diffusion, 1, ""},
               {&diffusion, 3, "-pc_type none"},
               {&diffusion, 16, ""},
               {&diffusion, 37, ""},
               {&diffusion, 7, "-ksp_matsolve_batch_size 3"},
               {&diffusion, 4, "-pc_type bjacobi"},
               {&diffusion, 5, "-pc_type essla"},
               {&diffusion, 3, "-ksp_monitor_true_residual ascii:/dev/null"},
               {&truss, 19, "-pc_type pbjacobi"}};
  Result alone, together;
  Many   many;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < COUNT_OF(cases); k++) {
    PetscCall(ManyCreate(cases[k].problem, cases[k].columns, &many));
    PetscCall(MakeRightSide(&many.system, 0));
    PetscCall(SolveWith(&many.system, PETSC_TRUE, method, cases[k].options, &alone));
    PetscCall(SolveMany(&many, 0, &together));
    DEMAND(together.reason > 0 && together.narrow && together.iterations <= 1.6 * alone.iterations + 2,
           "case %zu: %" PetscInt_FMT " iterations in fp%d, and %" PetscInt_FMT " alone", k, together.iterations, together.narrow ? 32 : 64,
           alone.iterations);
    PetscCall(KSPSetInitialGuessNonzero(many.system.ksp, PETSC_TRUE));
    PetscCall(SolveMany(&many, 0, &together));
    DEMAND(together.iterations == 0, "case %zu: the solutions are not accepted as guesses", k);
    PetscCall(ManyDestroy(&many));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A stencil with constant coefficients packs to almost nothing, and on the larger grid 16 columns leave one core's cache. */
static PetscErrorCode ChosenWidth(const char *method)
{
  PetscMPIInt ranks;
  Result      result;
  Many        many;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  const bool may_part = ranks == 1 && strcmp(aij_type, MATAIJCUSPARSE) != 0 && strcmp(method, "cg") == 0;
  for (int large = 0; large <= may_part; large++) {
    PetscCall(ManyCreate(&(Problem){.side = large ? 64 : 6, .depth = 6}, 16, &many));
    PetscCall(MatConvert(many.system.A, essla_type, MAT_INPLACE_MATRIX, &many.system.A));
    PetscCall(MatESSLASetThreads(many.system.A, 1));
    PetscCall(UseSolver(&many.system, PETSC_TRUE, method, ""));
    PetscCall(SolveMany(&many, 0, &result));
    PetscCall(DemandViewSays(many.system.ksp, large ? "at a time: 1\n" : "at a time: 16\n"));
    PetscCall(ManyDestroy(&many));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OneBadColumn(const char *method)
{
  Result result;
  Many   many;

  PetscFunctionBeginUser;
  PetscCall(ManyCreate(&diffusion, 4, &many));
  PetscCall(VecScale(many.system.b, INFINITY));
  PetscCall(SetColumn(many.B, 0, many.system.b));
  PetscCall(UseSolver(&many.system, PETSC_TRUE, method, ""));
  PetscCall(SolveMany(&many, 1, &result));
  PetscCall(DemandReason(&result, KSP_DIVERGED_NANORINF));
  PetscCall(ManyDestroy(&many));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InFP64(const char *method)
{
  Result result;
  Many   many;

  PetscFunctionBeginUser;
  PetscCall(ManyCreate(&diffusion, 5, &many));
  PetscCall(UseSolver(&many.system, PETSC_TRUE, method, "-ksp_rtol 0"));
  PetscCall(SolveMany(&many, 0, &result));
  PetscCall(DemandReason(&result, KSP_DIVERGED_BREAKDOWN));
  DEMAND(!result.narrow && result.residual < 1e-14, "it stops at %g", result.residual);
  PetscCall(ManyDestroy(&many));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first load has a constant part, which a free boundary cannot bear. */
static PetscErrorCode WithNullSpace(const char *method)
{
  MatNullSpace constants;
  Result       result;
  Many         many;

  PetscFunctionBeginUser;
  PetscCall(ManyCreate(&(Problem){.side = 6, .boundary = FREE}, 2, &many));
  PetscCall(MakeRightSide(&many.system, 0));
  PetscCall(VecShift(many.system.b, 1e-30));
  PetscCall(SetColumn(many.B, 0, many.system.b));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(many.system.A, constants));
  PetscCall(MatSetTransposeNullSpace(many.system.A, constants));
  PetscCall(UseSolver(&many.system, PETSC_TRUE, method, "-pc_type sor"));
  PetscCall(SolveMany(&many, 0, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(ManyDestroy(&many));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deflated(const char *method)
{
  Many   many;
  Result result;

  PetscFunctionBeginUser;
  PetscCall(ManyCreate(&(Problem){.side = 8}, 3, &many));
  PetscCall(UseSolver(&many.system, PETSC_TRUE, method, DEFLATION));
  PetscCall(SolveMany(&many, 0, &result));
  PetscCall(ManyDestroy(&many));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial column_trials[] = {{"many columns", Widths},
                                     {"the chosen width", ChosenWidth},
                                     {"one bad column", OneBadColumn},
                                     {"columns in fp64", InFP64},
                                     {"deflated columns", Deflated},
                                     {"columns with a null space", WithNullSpace},
                                     {0}};
