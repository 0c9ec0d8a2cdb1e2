/* The scalars of a Krylov method. They stay on the device, where steps.h updates them, and the host reads them now and then. */
#pragma once
#include "core/solve/vectors.h"

enum { LONGEST_BATCH = 32 };

typedef enum {
  RECURRENCE_SOUND,
  RECURRENCE_NOT_FINITE,
  RECURRENCE_BROKE_DOWN,
  RECURRENCE_INDEFINITE_MATRIX,
  RECURRENCE_INDEFINITE_PC
} RecurrenceHealth;

/* Of one right-hand side, in the units of its scaled residual. */
typedef struct {
  bool             live;     /* otherwise its factors are 0 */
  bool             fresh;    /* it has no earlier direction */
  bool             replaced; /* the leg began from the true residual, not the method's own */
  RecurrenceHealth health;
  double           estimate;       /* of the residual's norm */
  double           floor, ceiling; /* the iteration halts when any column's estimate leaves them, */
  double           target;         /* or when all have reached this */
  double           rho, old_rho, curvature, alpha, omega;
} Recurrence;

typedef struct {
  int32_t    halted;
  int32_t    age;                  /* iterations since the last true residual */
  double     norms[LONGEST_BATCH]; /* a ring, by age: the estimate for all live columns together, in the caller's units */
  double     scale[MOST_COLUMNS];  /* from the caller's residual to the method's */
  double     gain[MOST_COLUMNS];   /* from the method's correction to the caller's */
  Recurrence columns[MOST_COLUMNS];
} Progress;

/* The rows of `factors`. Each name starts the factors of one pass. */
enum { CG_DESCENT = 0, CG_SETTLEMENT = 2, CG_TURN = 3 };
enum { BCGS_DIRECTION = 0, BCGS_FIRST_HALF = 3, BCGS_CORRECTION = 5, BCGS_SECOND_HALF = 8 };
enum { MOST_FACTORS = 10 };

/* Each iteration ends with a FINISH. */
typedef enum {
  STEP_CG_FINISH,
  STEP_CG_BETA,
  STEP_CG_ALPHA,
  STEP_BCGS_FINISH,
  STEP_BCGS_BETA,
  STEP_BCGS_ALPHA,
  STEP_BCGS_OMEGA,
  STEP_GMRES_FINISH,
  STEP_GMRES_START,
  STEP_GMRES_PROJECT,
  STEP_GMRES_SOLVE
} StepKind;

typedef struct {
  StepKind      kind;
  int32_t       index, restart; /* GMRES: the latest basis vector that was multiplied, and how many a cycle has */
  Progress     *progress;
  const double *sums;
  double       *factors;
  double       *hessenberg; /* hessenberg_doubles() for each column */
} Step;

/* The matrix, and four vectors. */
SHARED_RULE int64_t hessenberg_doubles(int32_t restart)
{
  return ((int64_t)restart + 1) * (restart + 4);
}
