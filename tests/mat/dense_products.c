/* Products of a sparse and a dense matrix: every form, on every shape. */
#include "dense.h"
#include <petscksp.h>

static PetscErrorCode EveryForm(const Shape *shape, PetscMPIInt idle_rank, PetscInt columns, MatType type)
{
  Twins twins;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(shape, idle_rank, &twins));
  for (int form = 0; form < FORMS; form++) PetscCall(CheckForm(&twins, &forms[form], columns, type));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OneShape(const void *shape)
{
  return EveryForm(shape, -1, 9, DenseType());
}

/* One matrix serves them all, so its buffers grow and are used in part. */
static PetscErrorCode ColumnCounts(PETSC_UNUSED const void *unused)
{
  const PetscInt counts[] = {0, 1, 2, 33, 1024, 7};
  const Shape    small    = {"small", 61, 47, scattered.pattern};
  Twins          twins;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&small, -1, &twins));
  for (int k = 0; k < LENGTH(counts); k++)
    for (int form = 0; form < FORMS; form++) PetscCall(CheckForm(&twins, &forms[form], counts[k], DenseType()));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RanksWithNoRows(PETSC_UNUSED const void *unused)
{
  PetscFunctionBeginUser;
  for (PetscMPIInt idle = 0; idle < mode.ranks; idle++) PetscCall(EveryForm(&scattered, idle, 5, DenseType()));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HostOperands(PETSC_UNUSED const void *unused)
{
  return EveryForm(&scattered, -1, 6, MATDENSE);
}

/* The sparse matrix moves to the host and back, between products with operands that stay on the GPU. */
static PetscErrorCode BoundToCPU(PETSC_UNUSED const void *unused)
{
  Twins twins;
  Mat   X, Y;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&scattered, -1, &twins));
  for (int round = 0; round < 3; round++) {
    PetscCall(MatBindToCPU(twins.essla, (PetscBool)(round == 1)));
    for (int form = 0; form < FORMS; form++) PetscCall(CheckForm(&twins, &forms[form], 6, DenseType()));
  }
  PetscCall(CreateOperand(twins.essla, &forms[AX], 6, DenseType(), 1, &X));
  PetscCall(MatBindToCPU(X, PETSC_TRUE));
  PetscCall(CheckDenseProduct(&twins, &forms[AX], X, 1, MAT_INITIAL_MATRIX, &Y));
  PetscCall(MatBindToCPU(Y, PETSC_TRUE));
  PetscCall(FillDense(X, PETSC_FALSE, 2));
  PetscCall(CheckDenseProduct(&twins, &forms[AX], X, 2, MAT_REUSE_MATRIX, &Y));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectEqual(Mat A, Mat B, const char *name)
{
  PetscBool equal;

  PetscFunctionBeginUser;
  PetscCall(MatEqual(A, B, &equal));
  EXPECT(equal, "%s differs", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With R = P', R A R' is P' A P. Reuse must see another dense operand. */
static PetscErrorCode TriplesWithDenseOutside(PETSC_UNUSED const void *unused)
{
  Twins      twins;
  Mat        P, R, host_P, AP, expected, PtAP, RARt;
  PetscInt64 normal, transposed;
  PetscBool  known, symmetric;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&scattered, -1, &twins));
  for (PetscInt seed = 1; seed <= 2; seed++) {
    const MatReuse reuse = seed == 1 ? MAT_INITIAL_MATRIX : MAT_REUSE_MATRIX;

    PetscCall(CreateOperand(twins.essla, &forms[AX], 5, DenseType(), seed, &P));
    PetscCall(CreateOperand(twins.essla, &forms[AXt], 5, DenseType(), seed, &R));
    PetscCall(CreateOperand(twins.twin, &forms[AX], 5, MATDENSE, seed, &host_P));
    PetscCall(MatPtAP(twins.essla, P, reuse, PETSC_DEFAULT, &PtAP));
    PetscCall(MatRARt(twins.essla, R, reuse, PETSC_DEFAULT, &RARt));
    PetscCall(MatMatMult(twins.twin, host_P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &AP));
    PetscCall(MatTransposeMatMult(host_P, AP, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &expected));
    PetscCall(CheckSameEntries(PtAP, expected));
    PetscCall(CheckSameEntries(RARt, expected));
    PetscCall(MatIsSymmetricKnown(RARt, &known, &symmetric));
    EXPECT(!known || !symmetric, "the old values' flag remains");
    PetscCall(MatSetOption(RARt, MAT_SYMMETRIC, PETSC_TRUE));
    Mat *used[] = {&P, &R, &host_P, &AP, &expected};
    for (int k = 0; k < LENGTH(used); k++) PetscCall(MatDestroy(used[k]));
  }
  PetscCall(CountDenseProducts(twins.essla, ESSLA_NORMAL, &normal));
  PetscCall(CountDenseProducts(twins.essla, ESSLA_TRANSPOSE, &transposed));
  EXPECT(normal >= 2 && transposed >= 2, "ESSLA's kernels did not make the triple products");
  PetscCall(MatDestroy(&PtAP));
  PetscCall(MatDestroy(&RARt));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A A X, A' D A and A D A', which PETSc splits in two. */
static PetscErrorCode TriplesWithSparseOutside(PETSC_UNUSED const void *unused)
{
  const Shape small = {"small", 53, 53, scattered.pattern};
  Twins       twins;
  Mat         D, triple, half, expected;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&small, -1, &twins));
  PetscCall(CreateOperand(twins.essla, &forms[AX], small.rows, DenseType(), 1, &D));
  PetscCall(CheckDenseProduct(&twins, &forms[AX], D, 1, MAT_INITIAL_MATRIX, &half));
  for (int k = 0; k < 3; k++) {
    const Form *last[] = {&forms[AX], &forms[AtX], &forms[XAt]};

    if (k == 0) PetscCall(MatMatMatMult(twins.essla, twins.essla, D, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &triple));
    else PetscCall((k == 1 ? MatPtAP : MatRARt)(D, twins.essla, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &triple));
    PetscCall(MultiplyDense(twins.essla, &forms[k == 1 ? XA : AX], D, MAT_REUSE_MATRIX, &half));
    PetscCall(MultiplyDense(twins.essla, last[k], half, MAT_INITIAL_MATRIX, &expected));
    PetscCall(ExpectEqual(triple, expected, "a triple product"));
    PetscCall(MatDestroy(&triple));
    PetscCall(MatDestroy(&expected));
  }
  PetscCall(MatDestroy(&half));
  PetscCall(MatDestroy(&D));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With full-precision entries, where the order of a sum shows. */
static PetscErrorCode SameBitsEveryTime(PETSC_UNUSED const void *unused)
{
  Mat A, X, Y[2];

  PetscFunctionBeginUser;
  for (int form = AX; form <= AtX; form++) {
    for (int run = 0; run < 2; run++) {
      PetscCall(CreateFilled(mode.type, &scattered, NONSYMMETRIC, &A));
      PetscCall(CreateOperand(A, &forms[form], 12, DenseType(), 1, &X));
      if (mode.rank == run) PetscCall(PetscSleep(0.01)); /* so that the messages arrive in another order */
      PetscCall(MultiplyDense(A, &forms[form], X, MAT_INITIAL_MATRIX, &Y[run]));
      PetscCall(MatDestroy(&X));
      PetscCall(MatDestroy(&A));
    }
    PetscCall(ExpectEqual(Y[0], Y[1], forms[form].name));
    for (int run = 0; run < 2; run++) PetscCall(MatDestroy(&Y[run]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCMAT's block solve is one product. */
static PetscErrorCode SolverWithManyRightHandSides(PETSC_UNUSED const void *unused)
{
  Twins      twins;
  Mat        B, X;
  KSP        solver;
  PC         preconditioner;
  PetscInt64 count;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&band, -1, &twins));
  PetscCall(CreateOperand(twins.essla, &forms[AX], 8, DenseType(), 1, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, twins.essla, twins.essla));
  PetscCall(KSPSetType(solver, KSPPREONLY));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCMAT));
  PetscCall(KSPMatSolve(solver, B, X));
  PetscCall(CheckDenseResult(twins.twin, &forms[AX], 1, X));
  PetscCall(CountDenseProducts(twins.essla, ESSLA_NORMAL, &count));
  EXPECT(count > 0, "KSPMatSolve() did not use ESSLA's kernels");
  PetscCall(KSPDestroy(&solver));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ESSLA stands between PETSc and its own products too, and must pass them on. */
static PetscErrorCode PlainMatrices(PETSC_UNUSED const void *unused)
{
  const int offered[] = {AX, AtX, XA};
  Mat       A, X, Y;

  PetscFunctionBeginUser;
  PetscCall(CreatePlain(mode.aij, &scattered, SMALL_INTEGERS, &A));
  for (int k = 0; k < LENGTH(offered); k++) {
    const Form *form = &forms[offered[k]];

    if (offered[k] == XA && mode.device == ESSLA_DEVICE_CUDA) continue;
    PetscCall(CreateOperand(A, form, 4, DenseType(), 1, &X));
    PetscCall(MultiplyDense(A, form, X, MAT_INITIAL_MATRIX, &Y));
    PetscCall(CheckDenseResult(A, form, 1, Y));
    PetscCall(MatDestroy(&X));
    PetscCall(MatDestroy(&Y));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDenseProducts(void)
{
  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, takeover ? ESSLA_PACK_AUTO : ESSLA_PACK_ALWAYS));
    for (int k = 0; k < shape_count; k++) Run(shapes[k].name, OneShape, &shapes[k]);
    RUN(ColumnCounts);
    if (mode.ranks > 1) RUN(RanksWithNoRows);
    RUN(TriplesWithDenseOutside);
    RUN(TriplesWithSparseOutside);
    RUN(SameBitsEveryTime);
    RUN(SolverWithManyRightHandSides);
    if (mode.device == ESSLA_DEVICE_CPU) continue;
    RUN(HostOperands);
    RUN(BoundToCPU);
  }
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  RUN(PlainMatrices);
  PetscFunctionReturn(PETSC_SUCCESS);
}
