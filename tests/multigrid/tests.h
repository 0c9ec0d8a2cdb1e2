/* What the tests of PCESSLA share. A test is a collective function that raises a PETSc error, on every rank, if it fails. */
#pragma once
#include <petscesslapc.h>

#if PETSC_VERSION_LT(3, 19, 0)
  #define PETSC_SUCCESS 0
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The condition must be the same on all ranks. */
#define DEMAND(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

typedef PetscErrorCode Trial(const void *argument);

/* main.c */
extern MatType aij_type, essla_type; /* of the device under test */
void           Try(const char *name, Trial *trial, const void *argument);
PetscErrorCode DemandError(PetscErrorCode error, const char *words);

#define TRY(trial) Try(#trial, trial, NULL)

/* problems.c. Diffusion between the neighbours of a grid, or a truss on it. Zero stands for the plain case throughout. */
typedef enum { HELD, FREE, IDENTITY_ROWS, PENALTY } Boundary;

typedef struct {
  PetscInt  side, depth; /* the grid is side x side x depth */
  PetscBool truss;
  Boundary  boundary;
  double    scale;
  double    anisotropy;  /* of the connections along x */
  double    jump;        /* of the coefficient, in a pattern of cubes */
  double    wind;        /* along x, upwinded */
  PetscInt  loose_lines; /* so many lines of the grid are cut into pieces that are connected to nothing else */
  PetscInt  piece;       /* the nodes of each, or 1 for isolated vertices */
  PetscBool idle_rank;   /* the first has no rows */
} Problem;

PetscErrorCode CreateProblem(MPI_Comm comm, const Problem *problem, MatType type, Mat *A);
PetscErrorCode FillProblem(const Problem *problem, Mat A);
PetscErrorCode CreateCoordinates(const Problem *problem, Mat A, Vec *coordinates);
PetscErrorCode CreateRigidMotions(const Problem *problem, Mat A, MatNullSpace *motions);
PetscErrorCode SetEntry(Mat A, PetscInt row, PetscInt column, double value);
PetscErrorCode FillVector(PetscInt seed, Vec x);

/* A solver is CG with PCESSLA to 1e-10, and then the options. Its levels are small, so that small problems have several. */
PetscErrorCode CreateSolver(Mat A, const char *options, KSP *ksp, PC *pc);
PetscErrorCode Solve(KSP ksp, double size, PetscInt *iterations, double *residual);
PetscErrorCode DemandSolves(KSP ksp, PetscInt most_iterations);
PetscErrorCode DemandInView(PC pc, const char *words);

void TrySolves(void);
void TryUses(void);
void TryFaults(void);
void TryLimits(const char *which);
