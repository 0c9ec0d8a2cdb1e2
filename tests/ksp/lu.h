/* What the tests of the solver type essla share. */
#pragma once
#include "../mat/tests.h"

/* The backward error that fp64 factors reach. fp32 alone gives a million times more. */
#define FP64_ERROR 2e-14

/* A 7-point operator on a cube. Its rows sum to `reaction`, and `wind` makes it unsymmetric. */
typedef struct {
  PetscInt  edge;
  PetscReal reaction, wind;
} Cube;

static const Cube windy = {7, 0.1, 0.4};

typedef struct {
  Mat           A, F;
  Vec           b, x;
  MatFactorInfo info;
} System;

/* lu_system.c */
PetscErrorCode CreateCube(MPI_Comm comm, MatType type, Cube cube, Mat *A);
PetscErrorCode FillVector(Vec x, PetscReal scale);

/* |b - op(A) x| / (|op(A)| |x| + |b|), in the maximum norm */
PetscErrorCode BackwardError(Mat A, EsslaOperation operation, Vec b, Vec x, PetscReal *error);

/* Factor() fills in a system, given its A. */
PetscErrorCode Factor(System *system, MatSolverType solver, MatOrderingType ordering);
PetscErrorCode FactorCube(MatType type, Cube cube, System *system);
PetscErrorCode Destroy(System *system);
PetscErrorCode Solve(const System *system, EsslaOperation operation, PetscReal *error);
PetscErrorCode CheckSolves(const System *system, EsslaScalarType expected);
PetscErrorCode CheckView(Mat F, const char *expected);
PetscErrorCode CheckFailed(const System *system, const char *cause);

/* lu_scales.c */
void TestLUScales(void);

/* lu_solvers.c */
void TestLUInSolvers(void);
