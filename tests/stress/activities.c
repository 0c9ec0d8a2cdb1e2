/* Every kind of work that ESSLA does, on a square matrix. */
#include "stress.h"

enum { COLUMNS = 9 };

PetscErrorCode MakeOperands(Mat A, Made *made)
{
  PetscInt     first, end;
  PetscScalar *x;

  PetscFunctionBeginUser;
  *made = (Made){0};
  PetscCall(MatCreateVecs(A, &made->x, &made->y));
  PetscCall(VecGetOwnershipRange(made->x, &first, &end));
  PetscCall(VecGetArrayWrite(made->x, &x));
  for (PetscInt k = first; k < end; k++) x[k - first] = Random(k, 1);
  PetscCall(VecRestoreArrayWrite(made->x, &x));
  PetscCall(CreateOperand(A, &forms[AX], COLUMNS, DenseType(), 1, &made->X));
  PetscCall(MatScale(made->X, 0.1));
  PetscCall(MatDuplicate(made->X, MAT_DO_NOT_COPY_VALUES, &made->Y));
  PetscCall(MatZeroEntries(made->Y));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &made->S));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &made->ksp));
  PetscCall(KSPSetOperators(made->ksp, A, A));
  PetscCall(KSPSetTolerances(made->ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 200));
  PetscCall(KSPSetFromOptions(made->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyMade(Made *made)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&made->ksp));
  PetscCall(MatDestroy(&made->C));
  PetscCall(MatDestroy(&made->S));
  PetscCall(MatDestroy(&made->X));
  PetscCall(MatDestroy(&made->Y));
  PetscCall(VecDestroy(&made->x));
  PetscCall(VecDestroy(&made->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddValues(PetscInt count, const PetscScalar values[], PetscReal *size, uint64_t *bits)
{
  for (PetscInt k = 0; k < count; k++) *size += PetscAbsScalar(values[k]);
  for (size_t k = 0; k < (size_t)count * sizeof *values; k++) *bits = (*bits ^ ((const unsigned char *)values)[k]) * 0x100000001b3;
}

PetscErrorCode Summarise(const Made *made, PetscReal *size, uint64_t *bits)
{
  const PetscScalar *values;
  PetscInt           count, first, end;

  PetscFunctionBeginUser;
  *size = 0;
  *bits = 1;
  PetscCall(VecGetLocalSize(made->y, &count));
  PetscCall(VecGetArrayRead(made->y, &values));
  AddValues(count, values, size, bits);
  PetscCall(VecRestoreArrayRead(made->y, &values));
  PetscCall(MatDenseGetArrayRead(made->Y, &values));
  AddValues(count * COLUMNS, values, size, bits);
  PetscCall(MatDenseRestoreArrayRead(made->Y, &values));
  Mat matrix = made->C ? made->C : made->S;
  PetscCall(MatGetOwnershipRange(matrix, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    PetscCall(MatGetRow(matrix, row, &count, NULL, &values));
    AddValues(count, values, size, bits);
    PetscCall(MatRestoreRow(matrix, row, &count, NULL, &values));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, size, 1, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Vector(Mat A, Made *made)
{
  return MatMult(A, made->x, made->y);
}

static PetscErrorCode TransposedVector(Mat A, Made *made)
{
  return MatMultTranspose(A, made->x, made->y);
}

static PetscErrorCode Dense(Mat A, Made *made)
{
  return MatMatMult(A, made->X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode TransposedDense(Mat A, Made *made)
{
  return MatTransposeMatMult(A, made->X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode DenseOnTheLeft(Mat A, Made *made)
{
  return MatTransposeMatMult(made->X, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode Sampled(PETSC_UNUSED Mat A, Made *made)
{
  return MatESSLASampleProduct(made->S, made->X, made->X);
}

static PetscErrorCode Square(Mat A, Made *made)
{
  return MatMatMult(A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode Galerkin(Mat A, Made *made)
{
  return MatRARt(A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode ByTranspose(Mat A, Made *made)
{
  return MatMatTransposeMult(A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made->C);
}

static PetscErrorCode Forecast(Mat A, PETSC_UNUSED Made *made)
{
  EsslaForecast forecast;

  return MatESSLAForecast(A, ESSLA_NORMAL, COLUMNS, &forecast);
}

static PetscErrorCode Solve(PETSC_UNUSED Mat A, Made *made)
{
  return KSPSolve(made->ksp, made->x, made->y);
}

static PetscErrorCode SolveMany(PETSC_UNUSED Mat A, Made *made)
{
  return KSPMatSolve(made->ksp, made->X, made->Y);
}

#define PACKED "-mat_essla_pack always "

const Activity activities[] = {
    {"A x", PACKED, Vector, 1e-13, ANYWHERE},
    {"A x in place", "-mat_essla_pack never", Vector, 1e-13, ANYWHERE},
    {"A' x", PACKED, TransposedVector, 1e-13, ANYWHERE},
    {"A' x in place", "-mat_essla_pack never", TransposedVector, 1e-13, ANYWHERE},
    {"rounded A x", "-mat_essla_precision adaptive", Vector, 1e-6, ANYWHERE},
    {"A X", PACKED "-mat_essla_reorder always -mat_essla_kernel sliced", Dense, 1e-13, ANYWHERE},
    {"A' X", PACKED, TransposedDense, 1e-13, ANYWHERE},
    {"rounded A X", "-mat_essla_precision single", Dense, 1e-6, ANYWHERE},
    {"X' A", "", DenseOnTheLeft, 1e-13, ANYWHERE},
    {"SDDMM", "", Sampled, 1e-13, IF_REAL},
    {"A A", "", Square, 1e-13, ANYWHERE},
    {"A A in CSC", "-mat_essla_product_format csc", Square, 1e-13, ANYWHERE},
    {"A A'", "", ByTranspose, 1e-13, ANYWHERE},
    {"A A A'", "", Galerkin, 1e-13, ANYWHERE},
    {"SpAMM", "-matmatmult_via spamm -mat_essla_spamm_relative_tolerance 1e-6", Square, 1e-5, IF_REAL},
    {"a forecast", "", Forecast, 0, IF_REAL},
    {"CG", "-ksp_type essla -ksp_essla_method cg -pc_type jacobi", Solve, 1e-7, IF_REAL},
    {"GMRES", "-ksp_type essla -pc_type pbjacobi", Solve, 1e-7, IF_REAL},
    {"many right-hand sides", "-ksp_type essla -ksp_essla_method bcgs -pc_type jacobi", SolveMany, 1e-7, IF_REAL},
    {"multigrid", "-ksp_type essla -pc_type essla -pc_essla_coarse_size 20", Solve, 1e-7, IF_REAL},
    {"LU", "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type essla", Solve, 1e-10, WITH_SUPERLU}};

const int activity_count = LENGTH(activities);

PetscBool CanDo(const Activity *activity)
{
  if (activity->where != ANYWHERE && PetscDefined(USE_COMPLEX)) return PETSC_FALSE;
  return (PetscBool)(activity->where != WITH_SUPERLU || (ESSLA_HAVE_SUPERLU && mode.ranks == 1));
}

static PetscOptions own_options;

/* Its options stand in for the program's. */
PetscErrorCode BeginActivity(const Activity *activity)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&own_options));
  PetscCall(PetscOptionsInsertString(own_options, "-use_gpu_aware_mpi 0"));
  PetscCall(PetscOptionsInsertString(own_options, activity->options));
  PetscCall(PetscOptionsPush(own_options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EndActivity(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&own_options));
  PetscFunctionReturn(PETSC_SUCCESS);
}
