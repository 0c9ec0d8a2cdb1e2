/* What the examples share: each runs its problem with PETSc's own types and with ESSLA's, and prints both times. */
#pragma once
#include <petscessla.h>
#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice.h>
#endif

enum { WITH_AIJ, WITH_ESSLA, RUNS };

typedef struct {
  int     which;
  MatType sparse, dense;
  VecType vectors;
} Types;

/* Sets `seconds` to the time of the part that is compared. */
typedef PetscErrorCode Run(const Types *types, void *problem, PetscLogDouble *seconds);

/* Collective. The time once every rank, and its GPU, has caught up. */
static inline PetscLogDouble Now(PETSC_UNUSED const Types *types)
{
#if defined(PETSC_HAVE_CUDA)
  if (strcmp(types->vectors, VECCUDA) == 0) {
    PetscDeviceContext context;

    PetscCallAbort(PETSC_COMM_WORLD, PetscDeviceContextGetCurrentContext(&context));
    PetscCallAbort(PETSC_COMM_WORLD, PetscDeviceContextSynchronize(context));
  }
#endif
  MPI_Barrier(PETSC_COMM_WORLD);
  return MPI_Wtime();
}

/* On -device cpu|cuda. ESSLA gets one thread, as aij has, unless -mat_essla_threads says otherwise. A GPU's first round is not timed,
   since it loads the kernels. */
static inline PetscErrorCode Compare(const char *what, Run *run, void *problem)
{
  const char *const devices[]     = {"cpu", "cuda"};
  const Types       types[][RUNS] = {{{WITH_AIJ, MATAIJ, MATDENSE, VECSTANDARD}, {WITH_ESSLA, MATESSLA, MATDENSE, VECSTANDARD}},
                                     {{WITH_AIJ, MATAIJCUSPARSE, MATDENSECUDA, VECCUDA}, {WITH_ESSLA, MATESSLACUDA, MATDENSECUDA, VECCUDA}}};
  PetscInt          device        = 0;
  PetscLogDouble    seconds[RUNS] = {0};
  PetscBool         has_threads;

  PetscFunctionBeginUser;
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-device", devices, 2, &device, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_essla_threads", &has_threads));
  if (!has_threads) PetscCall(PetscOptionsSetValue(NULL, "-mat_essla_threads", "1"));
  for (PetscInt round = 0; round <= device; round++)
    for (int which = 0; which < RUNS; which++) PetscCall(run(&types[device][which], problem, &seconds[which]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %s %.4f s, %s %.4f s, which is %.2f times as fast\n", what, types[device][WITH_AIJ].sparse,
                        seconds[WITH_AIJ], types[device][WITH_ESSLA].sparse, seconds[WITH_ESSLA], seconds[WITH_AIJ] / seconds[WITH_ESSLA]));
  PetscFunctionReturn(0);
}

#define CHECK_ANSWER(condition, ...) PetscCheck(condition, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, __VA_ARGS__)
