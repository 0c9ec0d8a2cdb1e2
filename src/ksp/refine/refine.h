/* KSPESSLA: iterative refinement. A solve is a chain of legs. In each, a Krylov method improves a correction e of the scaled system
   (weight A) e = scale r. Between two legs e is added to x, and the true residual is computed and judged, all in fp64.

   type.c      the PETSc type, its options and its view       leg.c            queueing iterations, and reporting them
   solve.c     from PETSc's vectors and matrices, and back    cg.c, gmres.c, bcgs.c
   refine.c    the chain of legs                              precondition.c   the four ways to apply a PC
   judge.c     convergence, stalls, and the next leg's aims   work.c           memory, products and passes */
#pragma once
#include <petscessla.h>
#include <petsc/private/kspimpl.h>
#include "core/krylov/backend.h"
#include "ksp/operator/operator.h"

typedef struct Solve Solve;
typedef uint64_t     ColumnSet; /* a bit for each */

/* What a solve with a fused preconditioner, or a long one, is expected to take. */
enum { MANY_PRODUCTS = 100 };

/* Every method has these vectors, and its own follow. */
enum { CORRECTION, SPARE, RESIDUAL, COMMON_VECTORS };

typedef struct {
  const char *name;
  PetscBool   keeps_directions;  /* across a true residual. Otherwise it works in cycles */
  PetscBool   minimises_error;   /* so its last iterate is its best, whatever the residual */
  double      tolerable_drift;   /* of its residual from the true one, as a share of that, at the end of a leg in fp32 */
  double      deepest_reduction; /* of the residual in one leg in fp32 */
  PetscInt (*count_vectors)(const Solve *s);
  /* Takes up a new residual. The columns that are fresh have no directions yet. */
  PetscErrorCode (*resume)(Solve *s, ColumnSet fresh);
  /* Queues the iteration that follows s->age others. */
  PetscErrorCode (*iterate)(Solve *s);
  /* Writes the whole correction so far to CORRECTION or to SPARE. The latter does not disturb the iteration. */
  PetscErrorCode (*settle)(Solve *s, void *correction);
} Method;

extern const Method essla_cg, essla_gmres, essla_bcgs;

typedef enum { PC_UNUSED, PC_FUSED, PC_CYCLED, PC_BY_PETSC } PCRoute;

/* Why a solve ran in fp64. */
typedef enum {
  NOT_RAISED,
  RAISED_NO_ENTRIES,
  RAISED_DEFLATION,
  RAISED_DRIFT,
  RAISED_BREAKDOWN,
  RAISED_GROWTH,
  RAISED_STAGNATION
} RaiseCause;

/* What the host knows of one right-hand side, in the caller's units. */
typedef struct {
  KSPConvergedReason reason;
  double             norm, best;      /* of the true residual: the latest, and the least */
  double             old_norm;        /* before the last leg */
  double             last_gain;       /* when it last fell markedly */
  double             last_start;      /* when it last had to start anew */
  double             right_side;      /* the norm of b */
  double             estimate, drift; /* the norms of the method's own residual, and of its difference from the true one */
  double             tolerance, ceiling;
  double             margin;    /* the share of the tolerance that a leg aims for */
  double             reduction; /* that the next leg may make */
  PetscInt           idle;      /* iterations since the residual last gained */
  PetscInt           strikes;   /* legs in a row that met fp64's limit */
  PetscBool          restarts, replaces, was_struck, has_drifted;
} Column;

/* Of the latest solve. */
typedef struct {
  const Method   *method; /* or NULL before the first */
  EsslaDevice     device;
  EsslaScalarType scalar;
  PCRoute         route;
  RaiseCause      raised;
  PetscInt        raised_at, true_residuals;
  PetscInt        width; /* of KSPMatSolve()'s blocks, or 0 */
  PetscBool       at_limit, is_differenced;
} Outcome;

typedef struct {
  KSPESSLAMethod method;
  PetscInt       restart;
  Outcome        outcome;
  Solve         *running;

  /* Made when first needed, and kept between solves */
  Operator *A;
  Buffer    wide, inner, scalars, diagonal, iterate;
  Vec       in, out, built;
  Mat       many_in, many_out;
} KSP_ESSLA;

/* One solve, of up to MOST_COLUMNS right-hand sides. Its arrays are row-major, and on the device. */
struct Solve {
  KSP            ksp;
  KSP_ESSLA     *essla;
  const Method  *method;
  Mat            matrix, dense; /* `dense` holds the right-hand sides if they are solved together */
  MatNullSpace   null_space;
  Operator      *A; /* or NULL, and products go through MatMult() */
  Place          place;
  EsslaOperation operation;
  double         weight;
  PetscInt       rows, columns, restart;

  double *b, *x, *best_x, *wide_work;
  Column  column[MOST_COLUMNS];

  PCRoute     route;
  PetscInt    block;
  const void *d; /* the fused preconditioner, as in Combination */

  Sweep     sweep;
  char     *vectors;
  PetscInt  age;
  PetscBool packs; /* the operator has been told to expect many products */
  double    rate;  /* of the latest iterations: the logarithm of each one's reduction */
  Progress  seen, *progress;
  double   *sums, *factors, *hessenberg;
};

typedef struct {
  PetscLogEvent iterate, residual;
} RefineEvents;

extern RefineEvents essla_refine_events;

static inline void *VectorOf(const Solve *s, PetscInt number)
{
  return s->vectors + number * s->sweep.stride * scalar_bytes(s->sweep.scalar);
}

static inline const double *FactorsFrom(const Solve *s, PetscInt row)
{
  return s->factors + (size_t)row * (size_t)s->columns;
}

/* Of the Progress, the part that the host and the device exchange. */
static inline size_t ProgressBytes(const Solve *s)
{
  return offsetof(Progress, columns) + (size_t)s->columns * sizeof(Recurrence);
}

static inline bool IsNarrow(const Solve *s)
{
  return s->sweep.scalar == ESSLA_SCALAR_FLOAT32;
}

/* In iterations. Then the true residual must show whether fp32 gets anywhere, and for a tiny matrix that is soon clear. */
static inline PetscInt LongestNarrowLeg(const Solve *s)
{
  return 4 * PetscMin(s->matrix->rmap->N, 50);
}

static inline ColumnSet OnlyColumn(PetscInt column)
{
  return (ColumnSet)1 << column;
}

#define ALL_COLUMNS (~(ColumnSet)0)

/* For columns that ended in different ways: the first failure, or else the first success that was not just a tiny residual. */
static inline KSPConvergedReason WorseReason(KSPConvergedReason earlier, KSPConvergedReason later)
{
  return earlier == KSP_CONVERGED_ATOL || (earlier > 0 && later < 0) ? later : earlier;
}

/* A row-major array of a solve. */
typedef struct {
  void           *values;
  EsslaScalarType scalar;
} Array;

static inline Array Wide(double *values)
{
  return (Array){values, ESSLA_SCALAR_FLOAT64};
}

static inline Array Inner(const Solve *s, const void *values)
{
  return (Array){(void *)values, s->sweep.scalar};
}

/* solve.c */
PetscErrorCode DestroyWorkVectors(KSP_ESSLA *essla);
PetscErrorCode KSPSolve_ESSLA(KSP ksp);
PetscErrorCode KSPMatSolve_ESSLA(KSP ksp, Mat B, Mat X);
PetscErrorCode KSPBuildSolution_ESSLA(KSP ksp, Vec v, Vec *V);

/* refine.c */
PetscErrorCode Refine(Solve *s, PetscBool zero_guess);
PetscErrorCode AddCorrection(Solve *s, void *room, double *x);

/* judge.c */
PetscErrorCode JudgeGuess(Solve *s);
ColumnSet      FindRunaways(Solve *s);
PetscErrorCode JudgeLeg(Solve *s, RaiseCause *raise);
void           AimLeg(Solve *s, PetscBool first_of_precision);
PetscErrorCode Announce(KSP ksp, double norm);

/* leg.c */
bool           IsWatched(KSP ksp);
PetscErrorCode RunLeg(Solve *s);

/* precondition.c */
PetscErrorCode SetUpPreconditioner(Solve *s);
PetscErrorCode CombineAndPrecondition(Solve *s, Combination job);

/* work.c */
PetscErrorCode ReserveWide(Solve *s);
PetscErrorCode ReserveInner(Solve *s);
PetscErrorCode ZeroArray(const Solve *s, Array array);
PetscErrorCode BlendColumns(const Solve *s, ColumnSet chosen, Array from, const double *gains, double keep, Array to);
PetscErrorCode ColumnToVec(const Solve *s, Array from, PetscInt column, Vec to);
PetscErrorCode ColumnFromVec(const Solve *s, Vec from, double gain, double keep, Array to, PetscInt column);
PetscErrorCode ColumnsToDense(const Solve *s, Array from, Mat to);
PetscErrorCode ColumnsFromDense(const Solve *s, Mat from, double gain, Array to);
PetscErrorCode RemoveNullSpace(const Solve *s, MatNullSpace null_space, double *values);
PetscErrorCode Multiply(const Solve *s, const void *x, void *y, const void *dot_with);
PetscErrorCode SubtractProduct(const Solve *s, double weight, const void *b, const void *x, Array y);
PetscErrorCode Combine(const Solve *s, Combination job);
PetscErrorCode TakeStep(const Solve *s, StepKind kind, PetscInt index);
PetscErrorCode MeasureColumns(const Solve *s, Array array, double norms[]);
PetscErrorCode LogWork(const Solve *s, double flops_per_entry);
