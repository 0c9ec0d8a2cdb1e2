/* The solver type essla, chosen by options: alone, and as the block or coarse solver of other preconditioners. */
#include "lu.h"
#include <petscksp.h>

typedef struct {
  const char *options; /* it is followed by -PREFIXpc_type lu, and by the solver type */
  const char *prefix;
} Use;

static const Use uses[] = {
    {"-ksp_type preonly -pc_type bjacobi", "sub_"},
    {"-ksp_type preonly -pc_type asm", "sub_"},
    {"-ksp_type preonly -pc_type redundant", "redundant_"},
    {"-ksp_type preonly -pc_type gamg -mg_levels_pc_type jacobi -mg_levels_ksp_type richardson", "mg_coarse_sub_"},
    {"-ksp_type preonly -pc_type mg -pc_mg_levels 1 -mg_levels_ksp_type preonly -mg_levels_pc_type redundant", "mg_levels_redundant_"},
    {"-ksp_rtol 1e-14 -pc_type bjacobi", "sub_"},
};

static PetscErrorCode CreateKSP(Mat A, const Use *use, MatSolverType solver, KSP *ksp)
{
  char options[512];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "%s -%spc_type lu -%spc_factor_mat_solver_type %s", use->options, use->prefix,
                          use->prefix, solver));
  PetscCall(PetscOptionsPrefixPush(NULL, "lu_"));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, "lu_"));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyKSP(KSP *ksp)
{
  char *all, *rest = NULL;

  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(ksp));
  PetscCall(PetscOptionsGetAll(NULL, &all));
  for (const char *word = strtok_r(all, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    if (strstr(word, "-lu_") == word) PetscCall(PetscOptionsClearValue(NULL, word));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* How far the answer is from the one with PETSc's LU in the same place. */
static PetscErrorCode Differ(Mat A, const Use *use, PetscReal *difference)
{
  Vec       b, x[2];
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(FillVector(b, 1));
  for (int ours = 0; ours < 2; ours++) {
    KSP ksp;

    PetscCall(VecDuplicate(b, &x[ours]));
    PetscCall(CreateKSP(A, use, ours ? MATSOLVERESSLA : MATSOLVERPETSC, &ksp));
    PetscCall(KSPSolve(ksp, b, x[ours]));
    PetscCall(DestroyKSP(&ksp));
  }
  PetscCall(VecNorm(x[0], NORM_2, &norm));
  PetscCall(VecAXPY(x[1], -1, x[0]));
  PetscCall(VecNorm(x[1], NORM_2, difference));
  *difference /= norm;
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x[0]));
  PetscCall(VecDestroy(&x[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* That the bare fp32 solve shows in the answer proves that the factor is in use, and reads its prefix. GMRES makes up for it. */
static PetscErrorCode InPlaceOfPETSc(const void *argument)
{
  const Use *use = argument;
  char       options[256];
  Mat        A;
  PetscReal  refined, bare;

  PetscFunctionBeginUser;
  PetscCall(CreateCube(PETSC_COMM_WORLD, mode.type, (Cube){7, 0.1, 0}, &A));
  PetscCall(Differ(A, use, &refined));
  PetscCall(PetscSNPrintf(options, sizeof options, "%s -%smat_essla_refinement_steps 0", use->options, use->prefix));
  const PetscBool direct = (PetscBool)(strstr(options, "-ksp_type preonly") != NULL);
  if (!direct) PetscCall(PetscStrlcat(options, " -ksp_type fgmres", sizeof options));
  PetscCall(Differ(A, &(Use){options, use->prefix}, &bare));
  EXPECT(refined < 1e-12 && (direct ? bare > 1e-10 && bare < 1e-4 : bare < 1e-12), "it differs by %g, and unrefined by %g", refined, bare);
  PetscFunctionReturn(MatDestroy(&A));
}

/* One row leaves every rank but the first an empty block. */
static PetscErrorCode EmptyBlocks(PETSC_UNUSED const void *unused)
{
  Mat       A;
  PetscReal difference;

  PetscFunctionBeginUser;
  PetscCall(CreateCube(PETSC_COMM_WORLD, mode.type, (Cube){1, 0.1, 0}, &A));
  PetscCall(Differ(A, &uses[0], &difference));
  EXPECT(difference < FP64_ERROR, "it differs by %g", difference);
  PetscFunctionReturn(MatDestroy(&A));
}

static PetscErrorCode CheckOutcome(KSP ksp, Vec b, Vec x, PCFailedReason expected)
{
  KSPConvergedReason reason;
  PCFailedReason     failure;
  PetscReal          error = 0;
  PC                 pc;
  Mat                A;

  PetscFunctionBeginUser;
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetFailedReason(pc, &failure));
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  if (!expected) PetscCall(BackwardError(A, ESSLA_NORMAL, b, x, &error));
  EXPECT(failure == expected && (expected ? reason == KSP_DIVERGED_PC_FAILED : reason > 0 && error < FP64_ERROR),
         "the reason is %d, the failure %d and the error %g", reason, failure, error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a reaction the constants are a null space, though no pivot is exactly zero. */
static PetscErrorCode Singular(const void *options)
{
  Mat A;
  KSP ksp;
  Vec b, x;

  PetscFunctionBeginUser;
  PetscCall(CreateCube(PETSC_COMM_SELF, mode.type, (Cube){4, 0, 0}, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillVector(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(CreateKSP(A, &(Use){options, ""}, MATSOLVERESSLA, &ksp));
  if (strstr(options, "error")) PetscCall(ExpectFailed(KSPSetUp(ksp), "a pivot is zero"));
  else {
    PetscCall(CheckOutcome(ksp, b, x, strstr(options, "shift") ? PC_NOERROR : PC_FACTOR_NUMERIC_ZEROPIVOT));
    PetscCall(MatShift(A, 1));
    PetscCall(KSPSetType(ksp, KSPPREONLY)); /* PETSc 3.18's GMRES never recovers, with any factor */
    PetscCall(CheckOutcome(ksp, b, x, PC_NOERROR));
  }
  PetscCall(DestroyKSP(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(MatDestroy(&A));
}

void TestLUInSolvers(void)
{
  static const char *const singular[] = {"-ksp_type gmres", "-ksp_type preonly", "-ksp_type preonly -pc_factor_shift_type inblocks",
                                         "-ksp_error_if_not_converged"};

  for (int k = 0; k < LENGTH(uses); k++) Run(uses[k].options, InPlaceOfPETSc, &uses[k]);
  for (int k = 0; k < LENGTH(singular); k++) Run(singular[k], Singular, singular[k]);
  RUN(EmptyBlocks);
}
