/* What must not change however often it is done: the bits, the count of analyses, and the memory. */
#include "injector.h"
#include "stress.h"

enum { RUNS = 50, LONG_ROW = 100000, REASSEMBLIES = 1000 };

/* A chain whose row 7 is full, of magnitudes over 30 decades. It is symmetric and dominant but for that row. */
static PetscErrorCode CreateWithLongRow(Mat *A)
{
  PetscInt first, end, *lengths;

  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&(Shape){.rows = LONG_ROW, .columns = LONG_ROW}, -1, A));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscInt rows = PETSC_DECIDE, all = LONG_ROW;
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &rows, &all));
  PetscCall(PetscMalloc1(rows, &lengths));
  for (PetscInt k = 0; k < rows; k++) lengths[k] = mode.rank == 0 && k == 7 ? rows : 3;
  PetscCall(MatSeqAIJSetPreallocation(*A, 0, lengths));
  PetscCall(MatMPIAIJSetPreallocation(*A, 0, lengths, 0, lengths));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(PetscFree(lengths));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++)
    for (PetscInt column = row == 7 ? 0 : PetscMax(row - 1, 0); column < (row == 7 ? LONG_ROW : PetscMin(row + 2, LONG_ROW)); column++) {
      const PetscReal small = Random(column, 2) * PetscPowReal(10, 15 * Random(column, 3) - 18);

      PetscCall(MatSetValue(*A, row, column, row == column ? 4 : row == 7 ? small : Random(row + column, 4), INSERT_VALUES));
    }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Activity *activity;
  Mat             plain;
  PetscInt        runs;
} Repeat;

/* Each run has a new matrix, so analysis and packing are repeated too. */
static PetscErrorCode SameBits(const void *argument)
{
  const Repeat *repeat = argument;
  uint64_t      first  = 0, bits;
  PetscReal     size;
  Made          made;
  Mat           A;

  PetscFunctionBeginUser;
  for (PetscInt run = 0; run < repeat->runs; run++) {
    PetscCall(MatConvert(repeat->plain, mode.type, MAT_INITIAL_MATRIX, &A));
    PetscCall(MatESSLASetThreads(A, 3));
    PetscCall(MakeOperands(A, &made));
    PetscCall(repeat->activity->act(A, &made));
    PetscCall(Summarise(&made, &size, &bits));
    PetscCall(DestroyMade(&made));
    PetscCall(MatDestroy(&A));
    if (run == 0) first = bits;
    EXPECT(bits == first && isfinite(size), "run %d differs from the first", (int)run);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reassemblies(PETSC_UNUSED const void *argument)
{
  PetscLogDouble bytes[2];
  PetscInt64     analyses[3];
  int            blocks[2];
  Made           made;
  Mat            A, square = NULL;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, DOMINANT, &A));
  PetscCall(MakeOperands(A, &made));
  for (int step = 0; step < REASSEMBLIES; step++) {
    PetscCall(Fill(A, &band, (Values)(step % (DOMINANT + 1))));
    PetscCall(MatMult(A, made.x, made.y));
    PetscCall(MatMultTranspose(A, made.x, made.y));
    PetscCall(MatMatMult(A, made.X, step ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &made.C));
    PetscCall(MatMatMult(A, A, step ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square));
    if (step % (DOMINANT + 1) != DOMINANT) continue;
    PetscCall(KSPSolve(made.ksp, made.x, made.y));
    /* PETSc makes some work space in its second solve. */
    PetscCall(PetscMallocGetCurrentUsage(&bytes[step > 2 * DOMINANT + 1]));
    blocks[step > 2 * DOMINANT + 1] = injector_count_live();
  }
  PetscCall(MatESSLAGetCount(A, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES, &analyses[0]));
  PetscCall(MatESSLAGetCount(A, ESSLA_TRANSPOSE, ESSLA_COUNT_ANALYSES, &analyses[1]));
  PetscCall(MatESSLAGetCount(A, ESSLA_NORMAL, ESSLA_COUNT_SPMM_ANALYSES, &analyses[2]));
  /* One for each block. Products with dense matrices take one more when they have repaid a new order of the rows.
     Complex products need none. */
  for (int k = 0; k < 3; k++)
    EXPECT((analyses[k] > 0 || PetscDefined(USE_COMPLEX)) && analyses[k] <= (PetscInt64)PetscMin(mode.ranks, 2) * (k == 2 ? 2 : 1),
           "product %d took %d analyses", k, (int)analyses[k]);
  EXPECT(blocks[1] == blocks[0] && bytes[1] == bytes[0], "memory grew by %d blocks and %g bytes", blocks[1] - blocks[0],
         bytes[1] - bytes[0]);
  PetscCall(MatDestroy(&square));
  PetscCall(DestroyMade(&made));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRepeats(void)
{
  const Activity multigrid = {
      .options = PetscDefined(USE_COMPLEX) ? "" : "-mat_essla_pack always -ksp_type essla -pc_type essla -pc_essla_coarse_size 20"};
  Repeat repeat = {.runs = RUNS};

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-runs", &repeat.runs, NULL));
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  PetscCall(CreateWithLongRow(&repeat.plain));
  for (repeat.activity = activities; repeat.activity < activities + activity_count; repeat.activity++) {
    if (!CanDo(repeat.activity)) continue;
    PetscCall(BeginActivity(repeat.activity));
    Run(repeat.activity->name, SameBits, &repeat);
    PetscCall(EndActivity());
  }
  PetscCall(MatDestroy(&repeat.plain));
  PetscCall(BeginActivity(&multigrid));
  RUN(Reassemblies);
  PetscCall(EndActivity());
  PetscFunctionReturn(PETSC_SUCCESS);
}
