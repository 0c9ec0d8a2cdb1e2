/* What the tests of KSPESSLA share. A trial is collective, and raises a PETSc error if it fails. */
#pragma once
#include <petscessla.h>
#include "../multigrid/tests.h"
#include <stdbool.h>

/* Its default coarse solver needs a PETSc with a parallel LU. */
#define DEFLATION "-pc_type deflation -deflation_pc_type redundant"

/* A system with its solver. */
typedef struct {
  Mat A;
  Vec x, b;
  KSP ksp;
} System;

typedef struct {
  KSPConvergedReason reason;
  PetscInt           iterations;
  double             residual; /* the true, relative one, by PETSc's product */
  PetscBool          narrow;   /* it is KSPESSLA, and stayed in fp32 */
} Result;

/* system.c */
extern const Problem diffusion, truss, convection;

/* Takes over the matrix. b is A times a rough vector. */
PetscErrorCode SystemOfMatrix(Mat A, System *system);
PetscErrorCode SystemCreate(const Problem *problem, System *system);
PetscErrorCode SystemDestroy(System *system);
/* KSPESSLA with this method, or else PETSc's own KSP of that name; Jacobi, 1e-10, and then the options. */
PetscErrorCode UseSolver(System *system, PetscBool ours, const char *method, const char *options);
PetscErrorCode Examine(const System *system, PetscBool transposed, Result *result);
PetscErrorCode SolveSystem(const System *system, Result *result);
PetscErrorCode SolveWith(System *system, PetscBool ours, const char *method, const char *options, Result *result);
PetscErrorCode DemandConverged(const Result *result);
PetscErrorCode DemandNarrowSolve(const System *system);
PetscErrorCode DemandReason(const Result *result, KSPConvergedReason reason);
PetscErrorCode DemandViewSays(KSP ksp, const char *words);
/* That the latest solve ran where matrices of this AIJ type live. */
PetscErrorCode DemandSolvedBeside(KSP ksp, MatType type);

/* A trial that is run for each method, whose name it is given. */
typedef struct {
  const char *name;
  PetscErrorCode (*run)(const char *method);
} MethodTrial;

/* Each list ends with zeros. */
extern const MethodTrial accuracy_trials[], interface_trials[], matrix_free_trials[], nonlinear_trials[], column_trials[];

/* accuracy.c */
const Problem *HardestFor(const char *method);

/* real.c */
PetscErrorCode CompareOnFile(const char *folder, const char *name);
