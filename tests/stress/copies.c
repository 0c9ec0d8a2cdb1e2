/* A solve on the GPU moves no more data to or from the host for taking more iterations. */
#include "injector.h"
#include "stress.h"

enum { ROWS = 100000 };

static double CountCopiedBytes(void)
{
#if defined(PETSC_HAVE_CUDA)
  return petsc_ctog_sz + petsc_gtoc_sz + injector_count_copied_bytes();
#else
  return 0;
#endif
}

static PetscErrorCode SolveAndCount(Made *made, PetscInt iterations, double *bytes)
{
  PetscInt taken;

  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(made->ksp, 1e-30, 0, PETSC_DEFAULT, iterations));
  *bytes = -CountCopiedBytes();
  PetscCall(KSPSolve(made->ksp, made->x, made->y));
  *bytes += CountCopiedBytes();
  PetscCall(KSPGetIterationNumber(made->ksp, &taken));
  EXPECT(taken == iterations, "it took %d iterations of %d", (int)taken, (int)iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first solve uploads and sets up. Later ones fetch a few scalars as they go, which is far less than a byte a row. */
static PetscErrorCode CopiesStayFlat(PetscBool hides_entries)
{
  Shape  shape = band;
  double first, few, many;
  Made   made;
  Mat    A, hidden;

  PetscFunctionBeginUser;
  shape.rows = shape.columns = ROWS;
  PetscCall(CreateFilled(mode.type, &shape, DOMINANT, &A));
  PetscCall(MakeOperands(A, &made));
  PetscCall(MatCreateComposite(PETSC_COMM_WORLD, 1, &A, &hidden));
  if (hides_entries) PetscCall(KSPSetOperators(made.ksp, hidden, A));
  PetscCall(SolveAndCount(&made, 2, &first));
  PetscCall(SolveAndCount(&made, 2, &few));
  PetscCall(SolveAndCount(&made, 6, &many));
  EXPECT(first > ROWS && many - few < ROWS / 10., "the solves copied %g, %g and %g bytes", first, few, many);
  PetscCall(DestroyMade(&made));
  PetscCall(MatDestroy(&hidden));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WithEntriesAndWithout(PETSC_UNUSED const void *argument)
{
  PetscFunctionBeginUser;
  PetscCall(CopiesStayFlat(PETSC_FALSE));
  PetscCall(CopiesStayFlat(PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCopies(void)
{
  static const Activity solvers[] = {{.options = "-ksp_type gmres -pc_type none -mat_essla_pack always"},
                                     {.options = "-ksp_type gmres -pc_type essla"},
                                     {.options = "-ksp_type essla -pc_type essla"},
                                     {.options = "-ksp_type essla -pc_type jacobi"},
                                     {.options = "-ksp_type essla -ksp_essla_method cg -pc_type jacobi"}};

  PetscFunctionBeginUser;
  if (mode.device != ESSLA_DEVICE_CUDA || mode.ranks > 1) {
    Skip("copies between host and device", "they are counted on one rank with a GPU");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  for (const Activity *solver = solvers; solver < solvers + LENGTH(solvers); solver++) {
    PetscCall(BeginActivity(solver));
    Run(solver->options, WithEntriesAndWithout, NULL);
    PetscCall(EndActivity());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
