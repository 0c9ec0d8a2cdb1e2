/* The preconditioner as an operator, and through its matrix's changes. */
#include "tests.h"

static const Problem cube = {.side = 12}, windy = {.side = 12, .wind = 0.5};

enum { CUBE_ITERATIONS = 20 };

typedef struct {
  Mat A;
  KSP ksp;
  PC  pc;
  Vec x, y, z;
} Rig;

static PetscErrorCode RigUp(const Problem *problem, const char *options, Rig *rig)
{
  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, problem, essla_type, &rig->A));
  PetscCall(CreateSolver(rig->A, options, &rig->ksp, &rig->pc));
  PetscCall(MatCreateVecs(rig->A, &rig->x, &rig->y));
  PetscCall(VecDuplicate(rig->x, &rig->z));
  PetscCall(FillVector(2, rig->x));
  PetscCall(FillVector(3, rig->y));
  PetscCall(VecSet(rig->z, INFINITY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RigDown(Rig *rig)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&rig->A));
  PetscCall(KSPDestroy(&rig->ksp));
  PetscCall(VecDestroy(&rig->x));
  PetscCall(VecDestroy(&rig->y));
  PetscCall(VecDestroy(&rig->z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It overwrites `expected`. */
static PetscErrorCode DemandNear(Vec got, Vec expected, double tolerance)
{
  double size, error;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(expected, NORM_2, &size));
  PetscCall(VecAXPY(expected, -1, got));
  PetscCall(VecNorm(expected, NORM_2, &error));
  DEMAND(size > 0 && error <= tolerance * size, "a result of size %g is off by %g", size, error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DemandSetUps(PC pc, PetscInt full, PetscInt numeric)
{
  PetscInt counts[2];

  PetscFunctionBeginUser;
  PetscCall(PCESSLAGetSetUpCounts(pc, &counts[0], &counts[1]));
  DEMAND(counts[0] == full && counts[1] == numeric, "there were %" PetscInt_FMT " full set-ups and %" PetscInt_FMT " numeric ones",
         counts[0], counts[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Problem *problem;
  const char    *options;
  double         tolerance;
} Transposition;

/* (y, B x) = (B' y, x), and B' = B only if the matrix is symmetric. */
static PetscErrorCode Transposes(const void *argument)
{
  const Transposition *test = argument;
  Rig                  rig;
  double               forward, backward, plain;

  PetscFunctionBeginUser;
  PetscCall(RigUp(test->problem, test->options, &rig));
  PetscCall(PCApply(rig.pc, rig.x, rig.z));
  PetscCall(VecDot(rig.y, rig.z, &forward));
  PetscCall(PCApplyTranspose(rig.pc, rig.y, rig.z));
  PetscCall(VecDot(rig.x, rig.z, &backward));
  PetscCall(PCApply(rig.pc, rig.y, rig.z));
  PetscCall(VecDot(rig.x, rig.z, &plain));
  DEMAND(fabs(backward / forward - 1) < test->tolerance, "the transpose gives %.15g for %.15g", backward, forward);
  DEMAND((fabs(plain / forward - 1) < test->tolerance) == (test->problem->wind == 0), "the cycle itself gives %.15g for %.15g", plain,
         forward);
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* More columns than one cycle takes, of sizes from 1e-51 to 1e51, which fp32 could not hold together. */
static PetscErrorCode AppliesToColumns(const void *options)
{
  enum { COLUMNS = 35 };
  Rig      rig;
  Mat      R, Z;
  Vec      column;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&windy, options, &rig));
  PetscCall(VecGetLocalSize(rig.x, &rows));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS, NULL, &R));
  for (PetscInt k = 0; k < COLUMNS; k++) {
    PetscCall(MatDenseGetColumnVecWrite(R, k, &column));
    PetscCall(FillVector(k, column));
    PetscCall(VecScale(column, pow(1e3, k - 17)));
    PetscCall(MatDenseRestoreColumnVecWrite(R, k, &column));
  }
  PetscCall(MatAssemblyBegin(R, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(R, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDuplicate(R, MAT_COPY_VALUES, &Z));
  PetscCall(PCMatApply(rig.pc, R, Z));
  for (PetscInt k = 0; k < COLUMNS; k++) {
    PetscCall(FillVector(k, rig.x));
    PetscCall(PCApply(rig.pc, rig.x, rig.y));
    PetscCall(VecScale(rig.y, pow(1e3, k - 17)));
    PetscCall(MatGetColumnVector(Z, rig.z, k));
    PetscCall(DemandNear(rig.z, rig.y, 1e-4));
  }
  PetscCall(MatDestroy(&R));
  PetscCall(MatDestroy(&Z));
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakesAnyRightHandSide(PETSC_UNUSED const void *argument)
{
  Rig      rig;
  PetscInt iterations;
  double   residual;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&cube, "", &rig));
  for (int power = -40; power <= 40; power += 80) {
    PetscCall(Solve(rig.ksp, pow(10, power), &iterations, &residual));
    DEMAND(residual < 1.1e-10 && iterations <= CUBE_ITERATIONS, "at 1e%d the residual is %g", power, residual);
  }
  PetscCall(VecZeroEntries(rig.x));
  PetscCall(PCApply(rig.pc, rig.x, rig.z));
  PetscCall(VecNorm(rig.z, NORM_1, &residual));
  DEMAND(residual == 0, "zero gives %g", residual);
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A second preconditioner, without a graph, gives the same bits, and logs as many flops. */
static PetscErrorCode Repeats(PETSC_UNUSED const void *argument)
{
  Rig            rigs[2];
  PetscLogDouble flops[2], before;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(RigUp(&cube, k ? "-pc_essla_use_graph 0" : "", &rigs[k]));
    PetscCall(PCApply(rigs[k].pc, rigs[k].y, rigs[k].z));
    PetscCall(PetscGetFlops(&before));
    PetscCall(PCApply(rigs[k].pc, rigs[k].x, rigs[k].z));
    PetscCall(PetscGetFlops(&flops[k]));
    flops[k] -= before;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, flops, 2, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  DEMAND(flops[0] > 4 * 6 * pow(cube.side, 3) && flops[0] == flops[1], "the cycles log %g and %g flops", flops[0], flops[1]);
  PetscCall(DemandNear(rigs[0].z, rigs[1].z, 0));
  for (int k = 0; k < 2; k++) PetscCall(RigDown(&rigs[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowsChanges(const void *options)
{
  Rig rig;
  Mat other;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&cube, options, &rig));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS));
  PetscCall(FillProblem(&(Problem){.side = cube.side, .scale = 1e40, .jump = 2}, rig.A));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS + 2));
  PetscCall(DemandSetUps(rig.pc, 1, 1));

  PetscCall(SetEntry(rig.A, 0, 100, 1e-30));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS + 2));
  PetscCall(DemandSetUps(rig.pc, 2, 1));

  PetscCall(CreateProblem(PETSC_COMM_WORLD, &cube, aij_type, &other));
  PetscCall(KSPSetOperators(rig.ksp, other, other));
  PetscCall(MatDestroy(&other));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS));
  PetscCall(DemandSetUps(rig.pc, 3, 1));

  PetscCall(KSPReset(rig.ksp));
  PetscCall(KSPSetOperators(rig.ksp, rig.A, rig.A));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS + 2));
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the old smoother, five times the matrix would make the cycle indefinite. */
static PetscErrorCode Lags(const void *options)
{
  Rig rig;
  Mat other;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&cube, options, &rig));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS));
  PetscCall(KSPSetReusePreconditioner(rig.ksp, PETSC_TRUE));
  PetscCall(MatScale(rig.A, 5));
  PetscCall(DemandSolves(rig.ksp, 2 * CUBE_ITERATIONS));
  PetscCall(SetEntry(rig.A, 0, 100, 1e-30));
  PetscCall(DemandSolves(rig.ksp, 2 * CUBE_ITERATIONS));
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &cube, aij_type, &other));
  PetscCall(KSPSetOperators(rig.ksp, other, other));
  PetscCall(MatDestroy(&other));
  PetscCall(MatDestroy(&rig.A));
  PetscCall(DemandSolves(rig.ksp, 2 * CUBE_ITERATIONS));
  PetscCall(DemandSetUps(rig.pc, 1, 0));
  PetscCall(KSPSetReusePreconditioner(rig.ksp, PETSC_FALSE));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS));
  PetscCall(DemandSetUps(rig.pc, 2, 0));
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakesSeparateMatrix(const void *options)
{
  Rig rig;
  Mat P;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&cube, options, &rig));
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &(Problem){.side = cube.side, .jump = 1.2, .scale = 100}, aij_type, &P));
  PetscCall(KSPSetOperators(rig.ksp, rig.A, P));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS + 3));
  PetscCall(MatScale(rig.A, 2));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS + 3));
  PetscCall(DemandSetUps(rig.pc, 1, 0));
  PetscCall(MatDestroy(&P));
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Converts(const void *type)
{
  const Problem truss = {.side = 5, .truss = PETSC_TRUE};
  MatNullSpace  motions;
  PetscLayout   layouts[2];
  Mat           aij, A;
  KSP           ksp;
  PC            pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &truss, MATAIJ, &aij));
  PetscCall(MatSetOption(aij, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatConvert(aij, type, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatGetLayouts(A, &layouts[0], &layouts[1]));
  for (int k = 0; k < 2; k++) PetscCall(PetscLayoutSetUp(layouts[k])); /* PETSc 3.18's converter to mpisell forgets to */
  PetscCall(CreateRigidMotions(&truss, aij, &motions));
  PetscCall(MatSetNearNullSpace(A, motions));
  PetscCall(CreateSolver(A, "", &ksp, &pc));
  PetscCall(DemandSolves(ksp, 25));
  PetscCall(MatScale(A, 1e3));
  PetscCall(DemandSolves(ksp, 25));
  PetscCall(DemandInView(pc, "block size 3, modes 6"));
  PetscCall(DemandSetUps(pc, 1, 1));
  PetscCall(MatNullSpaceDestroy(&motions));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribesLevels(PETSC_UNUSED const void *argument)
{
  Rig        rig;
  MatInfo    info;
  PetscInt   levels, rows = 0, ranks = 0, above = INT32_MAX;
  PetscInt64 entries, total = 0;
  PetscReal  complexity;

  PetscFunctionBeginUser;
  PetscCall(RigUp(&cube, "", &rig));
  PetscCall(PCSetUp(rig.pc));
  PetscCall(PCESSLAGetLevels(rig.pc, &levels));
  for (PetscInt level = 0; level < levels; level++, above = rows) {
    PetscCall(PCESSLAGetLevelSize(rig.pc, level, &rows, &entries, &ranks));
    DEMAND(level > 0 ? 3 * rows < above : rows == cube.side * cube.side * cube.side, "a level has %" PetscInt_FMT " rows", rows);
    total += entries;
  }
  DEMAND(levels >= 3 && rows <= 20 && ranks == 1, "the last level has %" PetscInt_FMT " rows on %" PetscInt_FMT " ranks", rows, ranks);
  PetscCall(MatGetInfo(rig.A, MAT_GLOBAL_SUM, &info));
  PetscCall(PCESSLAGetOperatorComplexity(rig.pc, &complexity));
  DEMAND(fabs(complexity * info.nz_used - (double)total) < 1e-6, "the complexity is %g", complexity);
  PetscCall(DemandError(PCESSLAGetLevelSize(rig.pc, levels, NULL, NULL, NULL), "There is no level"));

  PetscCall(PCESSLASetMaxLevels(rig.pc, 2));
  PetscCall(DemandSolves(rig.ksp, CUBE_ITERATIONS));
  PetscCall(DemandInView(rig.pc, "2 levels"));
  PetscCall(RigDown(&rig));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void TryUses(void)
{
  static const char refined[] = "-ksp_type essla -ksp_essla_method cg";

  Try("symmetry", Transposes, &(Transposition){&cube, "", 1e-5});
  Try("symmetry in fp64", Transposes, &(Transposition){&cube, "-pc_essla_precision double -pc_essla_smoother_degree 3", 1e-12});
  Try("the transpose", Transposes, &(Transposition){&windy, "", 1e-5});
  Try("the transpose in fp64", Transposes, &(Transposition){&windy, "-pc_essla_precision double -pc_essla_max_levels 2", 1e-12});
  Try("the transpose of one level", Transposes, &(Transposition){&(Problem){.side = 4, .wind = 1}, "-pc_essla_max_levels 1", 1e-5});
  Try("the transpose with a KSP", Transposes, &(Transposition){&windy, "-pc_essla_coarse_solver ksp", 1e-5});
  Try("many columns", AppliesToColumns, "");
  Try("many columns with a KSP", AppliesToColumns, "-pc_essla_coarse_solver ksp -pc_essla_precision double");
  TRY(TakesAnyRightHandSide);
  TRY(Repeats);
  Try("changes", FollowsChanges, "");
  Try("changes, smoothing again", FollowsChanges, "-pc_essla_reuse_prolongators 0 -pc_essla_coarse_solver ksp");
  Try("changes under ESSLA's CG", FollowsChanges, refined);
  Try("lagging", Lags, "");
  Try("lagging under ESSLA's CG", Lags, refined);
  Try("a separate matrix", TakesSeparateMatrix, "");
  Try("a separate matrix under ESSLA's CG", TakesSeparateMatrix, refined);
  Try("baij", Converts, MATBAIJ);
  Try("sbaij", Converts, MATSBAIJ);
  Try("sell", Converts, MATSELL);
  TRY(DescribesLevels);
}
