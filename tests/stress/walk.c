/* A random walk through changes, conversions, duplications, products and solves. An ESSLA matrix and a plain AIJ twin take the same steps,
   and are compared after each. The entries stay small integers, so the two agree exactly. */
#include "stress.h"

enum { STEPS_ON_A_MATRIX = 200, LARGEST_ROW_SUM = 40000 };

/* What is reused from step to step, so that it has to notice every change. */
typedef struct {
  Mat A, square, galerkin, X, Y;
  KSP ksp;
} Side;

typedef struct {
  Side     sides[2]; /* ESSLA's, then the twin's */
  PetscInt seed, step, size;
} Walk;

/* The same on every rank. */
static PetscInt Draw(const Walk *walk, int which, PetscInt choices)
{
  return (PetscInt)((Random(walk->seed * 64 + which, walk->step) + 1) / 2 * (PetscReal)choices);
}

static PetscErrorCode DropProducts(Side *side)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&side->square));
  PetscCall(MatDestroy(&side->galerkin));
  PetscCall(MatDestroy(&side->Y));
  PetscCall(KSPDestroy(&side->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replace(Side *side, Mat *by)
{
  PetscFunctionBeginUser;
  PetscCall(DropProducts(side));
  PetscCall(MatDestroy(&side->A));
  side->A = *by;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef PetscErrorCode Change(const Walk *walk, Side *side);

static PetscErrorCode SetEntries(const Walk *walk, Side *side)
{
  PetscFunctionBeginUser;
  for (int k = 0; mode.rank == Draw(walk, 1, mode.ranks) && k < 3; k++) {
    const PetscInt row = Draw(walk, 2 + k, walk->size), column = k ? Draw(walk, 5 + k, walk->size) : row;

    PetscCall(MatSetValue(side->A, row, column, (PetscReal)Draw(walk, 8 + k, 19) - 9, walk->step % 2 ? ADD_VALUES : INSERT_VALUES));
  }
  PetscCall(Assemble(side->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetOnDiagonal(const Walk *walk, Side *side)
{
  const PetscInt row = Draw(walk, 1, walk->size);

  return SetOneEntry(side->A, row, row, (PetscReal)Draw(walk, 2, 99));
}

static PetscErrorCode Negate(PETSC_UNUSED const Walk *walk, Side *side)
{
  return MatScale(side->A, -1);
}

static PetscErrorCode Shift(const Walk *walk, Side *side)
{
  return MatShift(side->A, (PetscReal)Draw(walk, 1, 7) - 3);
}

static PetscErrorCode ScaleOneRow(const Walk *walk, Side *side)
{
  Vec signs;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(side->A, &signs, NULL));
  PetscCall(VecSet(signs, 1));
  PetscCall(VecSetValue(signs, Draw(walk, 1, walk->size), -1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(signs));
  PetscCall(VecAssemblyEnd(signs));
  PetscCall(MatDiagonalScale(side->A, signs, walk->step % 2 ? signs : NULL));
  PetscCall(VecDestroy(&signs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRow(const Walk *walk, Side *side)
{
  const PetscInt row = Draw(walk, 1, walk->size);

  PetscFunctionBeginUser;
  PetscCall(MatSetOption(side->A, MAT_KEEP_NONZERO_PATTERN, (PetscBool)Draw(walk, 2, 2)));
  PetscCall((Draw(walk, 3, 2) ? MatZeroRows : MatZeroRowsColumns)(side->A, mode.rank == 0, &row, 5, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTranspose(const Walk *walk, Side *side)
{
  Mat transpose;

  PetscFunctionBeginUser;
  PetscCall(MatTranspose(side->A, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatAXPY(side->A, Draw(walk, 1, 2) ? 1 : -2, transpose, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyFromDuplicate(const Walk *walk, Side *side)
{
  Side other = {0};

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(side->A, MAT_COPY_VALUES, &other.A));
  PetscCall(SetOnDiagonal(walk, &other));
  PetscCall(MatCopy(other.A, side->A, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroy(&other.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transpose(const Walk *walk, Side *side)
{
  Mat transpose;

  PetscFunctionBeginUser;
  if (Draw(walk, 1, 2)) PetscFunctionReturn(MatTranspose(side->A, MAT_INPLACE_MATRIX, &side->A));
  PetscCall(MatTranspose(side->A, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(Replace(side, &transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Duplicate(PETSC_UNUSED const Walk *walk, Side *side)
{
  Mat copy;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(side->A, MAT_COPY_VALUES, &copy));
  PetscCall(Replace(side, &copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To AIJ, with a change there that a kept packed copy would miss, and back. */
static PetscErrorCode Convert(const Walk *walk, Side *side)
{
  const PetscBool is_ours = (PetscBool)(side == walk->sides);
  Mat             copy;

  PetscFunctionBeginUser;
  if (is_ours) PetscCall(MatConvert(side->A, mode.aij, MAT_INPLACE_MATRIX, &side->A));
  PetscCall(SetOnDiagonal(walk, side));
  if (!is_ours) PetscFunctionReturn(PETSC_SUCCESS);
  if (Draw(walk, 3, 2)) PetscFunctionReturn(MatConvert(side->A, mode.type, MAT_INPLACE_MATRIX, &side->A));
  PetscCall(MatConvert(side->A, mode.type, MAT_INITIAL_MATRIX, &copy));
  PetscCall(Replace(side, &copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The twin ignores these. The values are small enough for every precision to keep them. */
static PetscErrorCode Configure(const Walk *walk, Side *side)
{
  PetscFunctionBeginUser;
  PetscCall(MatESSLASetPack(side->A, (EsslaPack)(Draw(walk, 1, 4) % 3 ? Draw(walk, 2, 3) : ESSLA_PACK_ALWAYS)));
  PetscCall(MatESSLASetKernel(side->A, (EsslaKernel)Draw(walk, 3, ESSLA_KERNEL_DENSE + 1)));
  PetscCall(MatESSLASetReorder(side->A, (EsslaReorder)Draw(walk, 4, 3)));
  PetscCall(MatESSLASetISA(side->A, Draw(walk, 5, 2) ? ESSLA_ISA_AUTO : ESSLA_ISA_BASELINE));
  PetscCall(MatESSLASetPrecision(side->A, (EsslaPrecision)(Draw(walk, 6, 2) * Draw(walk, 7, 4))));
  PetscCall(MatESSLASetTolerance(side->A, 1e-12));
  PetscCall(MatESSLASetAccumulator(side->A, (EsslaAccumulator)Draw(walk, 8, 4)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareVectors(Walk *walk)
{
  const PetscInt how = Draw(walk, 20, 4);
  Vec            x, y[2];
  PetscScalar   *entries;
  PetscReal      difference;
  PetscInt       first, end;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    Mat A = walk->sides[k].A;

    PetscCall(MatCreateVecs(A, &x, &y[k]));
    PetscCall(VecGetOwnershipRange(x, &first, &end));
    PetscCall(VecGetArrayWrite(x, &entries));
    for (PetscInt row = first; row < end; row++) entries[row - first] = 51 + DenseEntry(1, row, 0);
    PetscCall(VecRestoreArrayWrite(x, &entries));
    PetscCall(VecSet(y[k], 3));
    PetscCall(how < 2 ? (how ? MatMultTranspose : MatMult)(A, x, y[k]) : (how % 2 ? MatMultTransposeAdd : MatMultAdd)(A, x, y[k], y[k]));
    PetscCall(VecDestroy(&x));
  }
  PetscCall(VecAXPY(y[1], -1, y[0]));
  PetscCall(VecNorm(y[1], NORM_1, &difference));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  EXPECT(difference == 0, "product %d with a vector differs by %g", (int)how, difference);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareDense(Walk *walk)
{
  const Form *form = &forms[Draw(walk, 21, 2) ? AX : AtX];
  Side       *ours = walk->sides;

  PetscFunctionBeginUser;
  PetscCall(MultiplyDense(ours->A, form, ours->X, ours->Y ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &ours->Y));
  PetscCall(CheckDenseResult(walk->sides[1].A, form, 1, ours->Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ESSLA reuses its result through any change, which AIJ cannot. */
static PetscErrorCode CompareSparse(Walk *walk)
{
  const PetscBool triple = (PetscBool)(Draw(walk, 21, 3) == 0);
  Mat             A = walk->sides[0].A, twin = walk->sides[1].A, expected;
  Mat            *result = triple ? &walk->sides[0].galerkin : &walk->sides[0].square;

  PetscFunctionBeginUser;
  PetscCall((triple ? MatPtAP : MatMatMult)(A, A, *result ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, result));
  PetscCall((triple ? MatPtAP : MatMatMult)(twin, twin, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &expected));
  PetscCall(CheckSameEntries(*result, expected));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shift makes the matrix dominant meanwhile. The twin judges the answer. */
static PetscErrorCode CompareSolve(Walk *walk)
{
  Side     *ours = walk->sides;
  PetscReal largest, residual;
  Vec       b, x, twin_x, r;
  PC        pc;

  PetscFunctionBeginUser;
  PetscCall(MatNorm(walk->sides[1].A, NORM_INFINITY, &largest));
  const PetscReal shift = 2 * ceil(largest) + 1;
  if (!ours->ksp) {
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ours->ksp));
    PetscCall(KSPSetType(ours->ksp, PetscDefined(USE_COMPLEX) ? KSPGMRES : KSPESSLA));
    PetscCall(KSPGetPC(ours->ksp, &pc));
    PetscCall(PCSetType(pc, PetscDefined(USE_COMPLEX) || Draw(walk, 21, 2) ? PCJACOBI : PCESSLA));
    PetscCall(KSPSetOperators(ours->ksp, ours->A, ours->A));
    PetscCall(KSPSetTolerances(ours->ksp, 1e-11, PETSC_DEFAULT, PETSC_DEFAULT, 200));
  }
  PetscCall(MatShift(ours->A, shift));
  PetscCall(MatCreateVecs(ours->A, &x, &b));
  PetscCall(MatCreateVecs(walk->sides[1].A, &twin_x, &r));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPSolve(ours->ksp, b, x));
  PetscCall(MatShift(ours->A, -shift));
  PetscCall(MatShift(walk->sides[1].A, shift));
  PetscCall(VecCopy(x, twin_x));
  PetscCall(MatMult(walk->sides[1].A, twin_x, r));
  PetscCall(MatShift(walk->sides[1].A, -shift));
  PetscCall(VecShift(r, -1));
  PetscCall(VecNorm(r, NORM_INFINITY, &residual));
  for (Vec *v = (Vec[]){b, x, twin_x, r, NULL}; *v; v++) PetscCall(VecDestroy(v));
  EXPECT(residual < 1e-9, "the solve leaves a residual of %g", residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Restart(Walk *walk)
{
  Shape shape = Draw(walk, 30, 2) ? band : scattered;

  PetscFunctionBeginUser;
  shape.rows = shape.columns = walk->size = 3 + Draw(walk, 31, shape.pattern == band.pattern ? 600 : 100);
  const PetscMPIInt idle_rank             = (PetscMPIInt)Draw(walk, 32, 2 * mode.ranks) - mode.ranks;
  for (Side *side = walk->sides; side < walk->sides + 2; side++) {
    Mat A;

    PetscCall(CreateUntyped(&shape, idle_rank, &A));
    PetscCall(MatSetType(A, side == walk->sides ? mode.type : MATAIJ));
    PetscCall(Preallocate(A, &shape));
    PetscCall(Fill(A, &shape, SMALL_INTEGERS));
    PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatShift(A, 1));
    PetscCall(Replace(side, &A));
  }
  PetscCall(MatDestroy(&walk->sides[0].X));
  PetscCall(CreateOperand(walk->sides[0].A, &forms[AX], 1 + Draw(walk, 33, 12), DenseType(), 1, &walk->sides[0].X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeStep(Walk *walk)
{
  static Change *const changes[] = {SetEntries,        SetOnDiagonal, SetOnDiagonal, Negate,  Shift,     ScaleOneRow, ZeroRow, AddTranspose,
                                    CopyFromDuplicate, Transpose,     Duplicate,     Convert, Configure, Configure,   NULL,    NULL};
  static PetscErrorCode (*const comparisons[])(Walk *) = {CompareVectors, CompareVectors, CompareDense,
                                                          CompareDense,   CompareSparse,  CompareSolve};
  Change   *change                                     = changes[Draw(walk, 0, LENGTH(changes))];
  PetscReal largest                                    = INFINITY;

  PetscFunctionBeginUser;
  if (walk->step % STEPS_ON_A_MATRIX) PetscCall(MatNorm(walk->sides[1].A, NORM_INFINITY, &largest));
  if (largest > LARGEST_ROW_SUM) PetscCall(Restart(walk));
  for (Side *side = walk->sides; change && side < walk->sides + 2; side++) {
    PetscCall(MatSetOption(side->A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatSetOption(side->A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
    PetscCall(change(walk, side));
  }
  PetscCall(CompareVectors(walk));
  PetscCall(comparisons[Draw(walk, 19, LENGTH(comparisons))](walk));
  if (Draw(walk, 18, 4) == 0) PetscCall(CheckSameEntries(walk->sides[0].A, walk->sides[1].A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RandomWalk(PETSC_UNUSED const void *argument)
{
  Walk     walk  = {.seed = mode.ranks};
  PetscInt steps = 1000;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &walk.seed, NULL));
  for (; walk.step < steps; walk.step++) {
    const PetscErrorCode error = TakeStep(&walk);

    if (error) printf("step %d with seed %d, on %d rows\n", (int)walk.step, (int)walk.seed, (int)walk.size);
    PetscCall(error);
  }
  for (int k = 0; k < 2; k++) PetscCall(Replace(&walk.sides[k], &(Mat){NULL}));
  PetscCall(MatDestroy(&walk.sides[0].X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestWalk(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  RUN(RandomWalk);
  PetscFunctionReturn(PETSC_SUCCESS);
}
