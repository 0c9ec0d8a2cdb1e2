/* What ESSLA inherits: each solver takes as many iterations, to the same solution, as it does with PETSc's own type. */
#include "tests.h"
#include <petscdmda.h>
#include <petscdmplex.h>
#include <petscksp.h>

typedef struct {
  const char *name, *options;
  const char *package; /* that PETSc needs for it, if any */
  PetscBool   one_rank;
  PetscBool   exact_name; /* PETSc compares the type's name with aij, so only takeover will do */
  PetscBool   on_gpu;
} Solver;

static const Solver solvers[] = {
    {.name = "Jacobi", .options = "-ksp_type cg -pc_type jacobi", .on_gpu = PETSC_TRUE},
    {.name = "BiCG", .options = "-ksp_type bicg -pc_type pbjacobi", .on_gpu = PETSC_TRUE},
    {.name = "ILU", .options = "-pc_type bjacobi -sub_pc_type ilu", .on_gpu = PETSC_TRUE},
    {.name = "ILU in place", .options = "-ksp_type preonly -pc_type ilu -pc_factor_in_place", .one_rank = PETSC_TRUE},
    {.name = "ICC", .options = "-ksp_type cg -pc_type bjacobi -sub_pc_type icc"},
    {.name = "SOR", .options = "-pc_type sor"},
    {.name = "Eisenstat", .options = "-pc_type eisenstat", .one_rank = PETSC_TRUE},
    {.name = "Schwarz", .options = "-pc_type asm -sub_ksp_type richardson -sub_ksp_max_it 2"},
    {.name = "redundant LU", .options = "-pc_type redundant"},
    {.name    = "GAMG",
     .options = "-ksp_type cg -pc_type gamg -pc_gamg_coarse_eq_limit 10 -pc_gamg_process_eq_limit 60",
     .on_gpu  = PETSC_TRUE},
    {.name = "unsmoothed GAMG", .options = "-pc_type gamg -pc_gamg_agg_nsmooths 0 -pc_gamg_coarse_eq_limit 10", .on_gpu = PETSC_TRUE},
    {.name    = "fieldsplit",
     .options = "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type multiplicative",
     .on_gpu  = PETSC_TRUE},
    {.name    = "Schur",
     .options = "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur "
                "-pc_fieldsplit_schur_precondition selfp"},
    {.name = "SuperLU", .options = "-pc_type lu -pc_factor_mat_solver_type superlu", .package = "superlu", .one_rank = PETSC_TRUE},
    {.name = "MUMPS", .options = "-pc_type lu -pc_factor_mat_solver_type mumps", .package = "mumps"},
    {.name = "hypre", .options = "-pc_type hypre", .package = "hypre"},
    {.name = "CP", .options = "-ksp_type preonly -pc_type cp", .one_rank = PETSC_TRUE, .exact_name = PETSC_TRUE},
    {.name = "classical GAMG", .options = "-pc_type gamg -pc_gamg_type classical"},
};

static PetscErrorCode CheckRanESSLA(Mat A, EsslaOperation operation)
{
  PetscInt64 products;

  PetscFunctionBeginUser;
  PetscCall(SumCount(A, operation, CAN_PACK ? ESSLA_COUNT_PACKED_PRODUCTS : ESSLA_COUNT_IN_PLACE_PRODUCTS, &products));
  EXPECT(products > 0, "ESSLA's kernels did not run");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckLevels(KSP ksp)
{
  PetscInt levels;
  KSP      smoother;
  PC       pc;
  Mat      A, P;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCMGGetLevels(pc, &levels));
  EXPECT(levels > 2, "there are only %d levels", (int)levels);
  for (PetscInt level = 0; level < levels; level++) {
    PetscCall(PCMGGetSmoother(pc, level, &smoother));
    PetscCall(KSPGetOperators(smoother, &A, NULL));
    if (level > 0) {
      PetscCall(PCMGGetInterpolation(pc, level, &P));
      PetscCall(CheckRanESSLA(A, ESSLA_NORMAL));
      PetscCall(CheckRanESSLA(P, ESSLA_NORMAL));
      PetscCall(CheckRanESSLA(P, ESSLA_TRANSPOSE));
    }
    PetscCall(CheckESSLA(A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options hold until this returns. */
static PetscErrorCode WithOptions(const char *options, Test *test, const void *argument)
{
  PetscOptions database;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&database));
  PetscCall(PetscOptionsInsertString(database, "-mat_essla_pack always -ksp_rtol 1e-8 -ksp_error_if_not_converged"));
  PetscCall(PetscOptionsInsertString(database, options));
  PetscCall(PetscOptionsPush(database));
  const PetscErrorCode error = test(argument);
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&database));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Twice, with new values in between, so that the preconditioner is rebuilt in place. */
static PetscErrorCode Solve(const Solver *solver, PetscBool essla, Vec *x, PetscInt *iterations)
{
  const PetscBool in_place = (PetscBool)(strstr(solver->options, "in_place") != NULL);
  Mat             A;
  Vec             b;
  KSP             ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscESSLASetTakeover((PetscBool)(essla && mode.takeover)));
  PetscCall(CreateFilled(essla ? mode.type : mode.aij, &(Shape){"band", 1200, 1200, band.pattern}, DOMINANT, &A));
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  if (!in_place) PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(SetOneEntry(A, 100, 100, 9));
  PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  if (essla && strstr(solver->options, "coarse_eq_limit")) PetscCall(CheckLevels(ksp));
  PetscCall(KSPDestroy(&ksp));
  if (in_place) PetscCall(MatSetUnfactored(A));
  if (essla) PetscCall(CheckESSLA(A));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBothWays(const void *solver)
{
  PetscInt  iterations[2];
  PetscReal size, difference;
  Vec       x[2];

  PetscFunctionBeginUser;
  for (int essla = 0; essla < 2; essla++) PetscCall(Solve(solver, (PetscBool)essla, &x[essla], &iterations[essla]));
  PetscCall(VecNorm(x[0], NORM_2, &size));
  PetscCall(VecAXPY(x[1], -1, x[0]));
  PetscCall(VecNorm(x[1], NORM_2, &difference));
  EXPECT(iterations[0] == iterations[1], "AIJ takes %d iterations and ESSLA %d", (int)iterations[0], (int)iterations[1]);
  EXPECT(difference <= 1e-10 * size, "the solutions differ by %g in %g", difference, size);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SameAsAIJ(const void *argument)
{
  return WithOptions(((const Solver *)argument)->options, SolveBothWays, argument);
}

static PetscErrorCode CheckMatrixOf(DM dm)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(MatShift(A, 3));
  PetscCall(SetOneEntry(A, 0, 0, 7));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a type whose name starts with aij reaches the interpolation. */
static PetscErrorCode StructuredGrid(PETSC_UNUSED const void *unused)
{
  DM  coarse, fine;
  Mat P;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, 9, 9, PETSC_DECIDE, PETSC_DECIDE, 1, 1,
                         NULL, NULL, &coarse));
  PetscCall(DMSetMatType(coarse, mode.takeover || mode.device == ESSLA_DEVICE_CUDA ? mode.type : MATAIJESSLA));
  PetscCall(DMSetUp(coarse));
  PetscCall(DMRefine(coarse, PETSC_COMM_WORLD, &fine));
  PetscCall(CheckMatrixOf(fine));
  PetscCall(DMCreateInterpolation(coarse, fine, &P, NULL));
  if (mode.takeover || mode.device == ESSLA_DEVICE_CPU) PetscCall(CheckESSLA(P));
  PetscCall(MatDestroy(&P));
  PetscCall(DMDestroy(&fine));
  PetscCall(DMDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UnstructuredMesh(PETSC_UNUSED const void *unused)
{
  PetscSection section;
  DM           mesh;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, &mesh));
  PetscCall(DMSetType(mesh, DMPLEX));
  PetscCall(DMSetFromOptions(mesh));
  PetscCall(DMSetMatType(mesh, mode.type));
  PetscCall(DMSetNumFields(mesh, 1));
  PetscCall(DMPlexCreateSection(mesh, NULL, (PetscInt[]){2}, (PetscInt[]){2, 0, 0}, 0, NULL, NULL, NULL, NULL, &section));
  PetscCall(DMSetLocalSection(mesh, section));
  PetscCall(CheckMatrixOf(mesh));
  PetscCall(PetscSectionDestroy(&section));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BoxMesh(PETSC_UNUSED const void *unused)
{
  return WithOptions("-dm_plex_simplex 0 -dm_plex_box_faces 7,6 -petscpartitioner_type simple", UnstructuredMesh, NULL);
}

/* PETSc quietly changes this shift unless the type's name is exactly aij. */
static PetscErrorCode NonzeroShiftIsKept(PETSC_UNUSED const void *unused)
{
  MatFactorShiftType shift;
  Mat                A, block;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, DOMINANT, &A));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetOperators(pc, block, block));
  PetscCall(PCSetType(pc, PCILU));
  PetscCall(PCFactorSetShiftType(pc, MAT_SHIFT_NONZERO));
  PetscCall(PCSetUp(pc));
  PetscCall(PCFactorGetShiftType(pc, &shift));
  EXPECT(shift == MAT_SHIFT_NONZERO, "the shift became %s", MatFactorShiftTypes[shift]);
  PetscCall(CheckESSLA(A));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunSolver(const Solver *solver)
{
  PetscBool present = PETSC_TRUE;

  PetscFunctionBeginUser;
  if ((solver->one_rank && mode.ranks > 1) || (solver->exact_name && !mode.takeover)) PetscFunctionReturn(PETSC_SUCCESS);
  if (mode.device == ESSLA_DEVICE_CUDA && !solver->on_gpu) PetscFunctionReturn(PETSC_SUCCESS);
  if (solver->package) PetscCall(PetscHasExternalPackage(solver->package, &present));
  if (present) Run(solver->name, SameAsAIJ, solver);
  else Skip(solver->name, "this PETSc lacks it");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSolvers(void)
{
  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, ESSLA_PACK_ALWAYS));
    RUN(StructuredGrid);
    RUN(BoxMesh);
    if (takeover && mode.device == ESSLA_DEVICE_CPU) RUN(NonzeroShiftIsKept);
    for (int k = 0; k < LENGTH(solvers); k++) PetscCall(RunSolver(&solvers[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
