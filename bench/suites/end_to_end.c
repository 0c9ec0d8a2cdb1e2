/* Work that tiles cannot speed up, at default settings, timed from the matrix's creation to its destruction. */
#include "suites.h"

#include <petscksp.h>

static const double GMRES_TOLERANCE = 1e-8;

enum { NEWTON_STEPS = 4, PRODUCTS_A_JACOBIAN = 5 };

/* One of each kind: a stencil, blocks, and no structure. */
static const char *const family_names[] = {"var27", "fem3", "mesh"};

/* What the application knows beforehand, and its room for a row. */
typedef struct {
  PetscInt    *diagonal_lengths, *other_lengths, *column_index;
  PetscScalar *row;
} Application;

static PetscErrorCode CreateMat(const Contender *contender, Mat *A)
{
  const Arena       *arena       = contender->arena;
  const Application *application = contender->data;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(arena->comm, A));
  PetscCall(MatSetSizes(*A, arena->own.rows, arena->own.columns, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*A, arena->problem->block_size));
  PetscCall(MatSetType(*A, contender->peer == PEER_ESSLA ? MATESSLA : MATAIJ));
  if (contender->peer == PEER_ESSLA) PetscCall(MatESSLASetThreads(*A, MachineThreads(arena->machine, arena->layout)));
  PetscCall(MatSeqAIJSetPreallocation(*A, 0, application->diagonal_lengths));
  PetscCall(MatMPIAIJSetPreallocation(*A, 0, application->diagonal_lengths, 0, application->other_lengths));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(const Contender *contender, double factor, Mat A)
{
  const Csr         *own         = &contender->arena->own;
  const Application *application = contender->data;
  PetscScalar       *values      = application->row;
  PetscInt           first_row;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first_row, NULL));
  for (PetscInt i = 0; i < own->rows; i++) {
    const PetscInt row = first_row + i, start = own->row_start[i], length = own->row_start[i + 1] - start;

    for (PetscInt k = 0; k < length; k++) values[k] = factor * own->values[start + k];
    PetscCall(MatSetValues(A, 1, &row, length, application->column_index + start, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* On several ranks, ILU works on each one's diagonal block. */
static PetscErrorCode Solve(const Arena *arena, Mat A)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(arena->comm, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPGMRES));
  PetscCall(KSPSetTolerances(ksp, GMRES_TOLERANCE, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, arena->layout == LAYOUT_RANKS ? PCBJACOBI : PCILU));
  PetscCall(KSPSolve(ksp, arena->x, arena->y));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* Only the last Jacobian is the reference's matrix, so a stale copy gives a wrong result. Assembly alone ends with the
   one product that checks it. */
static PetscErrorCode Run(const Contender *contender, PetscInt repetitions)
{
  const Arena *arena  = contender->arena;
  const bool   newton = arena->operation == OPERATION_NEWTON;
  Mat          A;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++) {
    PetscCall(CreateMat(contender, &A));
    for (int steps_left = newton ? NEWTON_STEPS : 1; steps_left > 0; steps_left--) {
      PetscCall(Assemble(contender, sqrt(steps_left), A));
      if (arena->operation == OPERATION_GMRES) PetscCall(Solve(arena, A));
      else
        for (int product = 0; product < (newton ? PRODUCTS_A_JACOBIAN : 1); product++) PetscCall(MatMult(A, arena->x, arena->y));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Application *application = contender->data;

  PetscFunctionBeginUser;
  PetscCall(PetscFree4(application->diagonal_lengths, application->other_lengths, application->row, application->column_index));
  PetscCall(PetscFree(application));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Contender *contender)
{
  const Csr   *own = &contender->arena->own;
  Application *application;
  PetscInt     columns, first, end;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&application));
  contender->data    = application;
  contender->run     = Run;
  contender->destroy = Destroy;
  PetscCall(MatGetSize(contender->arena->aij, NULL, &columns));
  PetscCall(MatGetOwnershipRangeColumn(contender->arena->aij, &first, &end));
  PetscCall(PetscCalloc4(own->rows, &application->diagonal_lengths, own->rows, &application->other_lengths, columns, &application->row,
                         csr_nonzeros(own), &application->column_index));
  for (PetscInt row = 0; row < own->rows; row++) {
    for (PetscInt k = own->row_start[row]; k < own->row_start[row + 1]; k++) {
      application->column_index[k] = own->column_index[k];
      if (own->column_index[k] >= first && own->column_index[k] < end) application->diagonal_lengths[row]++;
      else application->other_lengths[row]++;
    }
  }
  PetscFunctionReturn(0);
}

/* Not on threads, which PETSc's assembly and ILU do not use. */
PetscErrorCode RaceEndToEnd(Bench *bench, EsslaDevice device)
{
  const unsigned layouts = BenchLayouts(bench, device) & (BIT(LAYOUT_CORE) | BIT(LAYOUT_RANKS));
  Problem        problem;

  PetscFunctionBeginUser;
  for (size_t i = 0; layouts && i < PETSC_STATIC_ARRAY_LENGTH(family_names); i++) {
    const Family *family = family_find(family_names[i]);

    if (!(bench->settings.families & BIT(family - families))) continue;
    PetscCall(SuiteGenerate(bench, family, bench->settings.solver_nonzeros, &problem));
    for (Operation operation = OPERATION_ASSEMBLY; operation <= OPERATION_NEWTON; operation++)
      PetscCall(Race(bench, &(Contest){"end-to-end", operation, true, layouts, BIT(PEER_AIJ), SetUp}, &problem));
    csr_free(&problem.matrix);
  }
  PetscFunctionReturn(0);
}
