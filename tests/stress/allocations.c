/* Fails each of ESSLA's allocations in turn, on one rank. Every rank must come back, with an error about memory or the right answer.
   The matrix must then work, and nothing may leak. */
#include "injector.h"
#include "stress.h"

#include <signal.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 20 };

static void ReportHang(PETSC_UNUSED int signal)
{
  // NOLINTNEXTLINE(bugprone-signal-handler): the process ends here, and no stream is involved
  if (injector_has_failed()) (void)dprintf(STDOUT_FILENO, "FAILED: a rank hangs after the failure at %s\n", injector_place());
  _exit(EXIT_FAILURE);
}

static PetscErrorCode ActAndMeasure(const Activity *activity, Mat A, PetscReal *size)
{
  Made     made;
  uint64_t bits;

  PetscFunctionBeginUser;
  PetscCall(MakeOperands(A, &made));
  PetscCall(activity->act(A, &made));
  PetscCall(Summarise(&made, size, &bits));
  PetscCall(DestroyMade(&made));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solver may also give up with a reason. */
static PetscErrorCode Judge(const Activity *activity, const Made *made, PetscErrorCode error, PetscReal expected)
{
  KSPConvergedReason reason;
  PetscBool          finished;
  PetscReal          size;
  uint64_t           bits;

  PetscFunctionBeginUser;
  EXPECT(!error || strcasestr(LatestCause(), "memory"), "after the failure at %s the error is: %s", injector_place(), LatestCause());
  PetscCall(KSPGetConvergedReason(made->ksp, &reason));
  PetscCall(OnAllRanks((PetscBool)(!error && reason >= 0), &finished));
  if (!finished) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Summarise(made, &size, &bits));
  EXPECT(PetscAbsReal(size - expected) <= activity->tolerance * expected, "the failure at %s gives %g, not %g", injector_place(), size,
         expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc leaves the vectors of a failed call locked. */
static PetscErrorCode Unlock(PETSC_UNUSED Vec x)
{
  PetscInt locks;

  PetscFunctionBeginUser;
  PetscCall(VecLockGet(x, &locks));
  while (locks-- > 0) PetscCall(VecLockReadPop(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FailOne(const Activity *activity, int allocation, PetscReal expected, PetscBool *none_failed)
{
  const int live = injector_count_live();
  PetscReal size;
  Made      made;
  Mat       A;

  PetscFunctionBeginUser;
  alarm(PATIENCE_SECONDS);
  PetscCall(CreateFilled(mode.type, &band, DOMINANT, &A));
  PetscCall(MakeOperands(A, &made));
  injector_fail_after(mode.rank == mode.ranks - 1 ? allocation : -1);
  const PetscErrorCode error = activity->act(A, &made);
  injector_fail_after(-1);
  PetscCall(Judge(activity, &made, error, expected));
  PetscCall(Unlock(made.x));
  PetscCall(DestroyMade(&made));
  PetscCall(ActAndMeasure(activity, A, &size));
  PetscCall(MatDestroy(&A));
  EXPECT(PetscAbsReal(size - expected) <= activity->tolerance * expected, "after the failure at %s the matrix is spoilt", injector_place());
  EXPECT(injector_count_live() == live, "the failure at %s leaks %d blocks", injector_place(), injector_count_live() - live);
  PetscCall(OnAllRanks((PetscBool)!injector_has_failed(), none_failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FailEach(const void *argument)
{
  const Activity *activity    = argument;
  PetscBool       none_failed = PETSC_FALSE;
  int             allocation  = 0;
  PetscReal       expected;
  Mat             A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, DOMINANT, &A));
  PetscCall(ActAndMeasure(activity, A, &expected));
  PetscCall(MatDestroy(&A));
  for (; !none_failed; allocation++) PetscCall(FailOne(activity, allocation, expected, &none_failed));
  EXPECT(allocation > 1, "no allocation was made to fail");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestAllocations(void)
{
  char only[64] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-activity", only, sizeof only, NULL));
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  (void)signal(SIGALRM, ReportHang);
  injector_start();
  for (const Activity *activity = activities; activity < activities + activity_count; activity++) {
    if (!CanDo(activity) || (*only && strcmp(only, activity->name) != 0)) continue;
    PetscCall(BeginActivity(activity));
    Run(activity->name, FailEach, activity);
    alarm(0);
    PetscCall(EndActivity());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
