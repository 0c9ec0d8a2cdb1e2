/* PCESSLA: smoothed aggregation. docs/multigrid.md has the method.

   type.c        the PC as PETSc sees it, with settings.c, getters.c, query.c and view.c
   hierarchy.c   the set-up                      modes.c              the near-null space
   level.c       a level's diagonal and vectors  radius.c             its largest eigenvalue
   coarse*.c     the coarsest level's solvers    inverse.c            the dense one's inverse
   apply.c       PETSc's vectors in and out      cycle.c, graph.c     the cycle, and its CUDA graph
   visits.c      the levels that it visits twice failure.c            why a set-up failed */
#pragma once
#include <petscesslapc.h>
#include <petsc/private/pcimpl.h>
#include "core/cycle/backend.h"
#include "ksp/transfer/transfer.h"

enum {
  MOST_LEVELS      = 20, /* aggregates of three nodes take 2^31 rows to one in as many */
  MOST_DEGREE      = 100,
  EXPECTED_CYCLES  = 20,  /* on one set of values: about one solve's */
  VECTOR_ALIGNMENT = 256, /* in bytes, for the widest loads of any device */
  CAUSE_ROOM       = 256
};

typedef struct {
  PetscReal           threshold;
  PetscInt            degree, max_levels, coarse_size, rows_per_rank;
  PCESSLACoarseSolver coarse_solver;
  PCESSLAPrecision    precision;
  PetscBool           reuse_prolongators, use_graph;
} MultigridSettings;

/* A level solves (smoother.weight A) x = b. The weight is a power of two that keeps fp32 in range. */
typedef struct {
  Operator    *A; /* the finest level holds a use of its own; the others' belong to the transfer above */
  SmootherRows smoother;
  PetscBool    has_d;
  double       facts[ROW_FACTS];
  double       radius; /* of D^-1 A, estimated from below */
  void        *b, *x, *spare;
  size_t       vector_bytes;
  PetscInt64   entries;
  PetscInt     ranks; /* that have rows */
  PetscBool    twice; /* it is visited twice for each visit of the level above */
  Transfer     transfer;
} Level;

typedef enum { BY_INVERSE, BY_SMOOTHER, BY_KSP } CoarseMethod;

typedef struct {
  CoarseMethod method;
  double       weight;  /* of the matrix that was inverted, or given to the KSP */
  double      *inverse; /* row-major, on the device of each rank with rows */
  PetscInt     nullity;
  void        *whole_b; /* on the device. This and the next two are for a level that lies on several ranks */
  char        *host_b;
  PetscMPIInt *placements; /* each rank's bytes, and then their offsets */
  KSP          ksp;
  Vec          b, x;
} Coarse;

/* What the device keeps between kernels. */
typedef struct {
  double facts[ROW_FACTS], sums[2];
  double sizes[MOST_COLUMNS], gains[MOST_COLUMNS], inverse_gains[MOST_COLUMNS];
  double scratch[2 * REDUCTION_ROOM];
} Scalars;

typedef struct {
  void          *executable; /* a cudaGraphExec_t */
  PetscLogDouble flops;
  PetscBool      is_counted; /* the capture has logged the first launch's flops */
} Graph;

/* The steps of a set-up that a transfer does not time. */
typedef enum { STEP_SMOOTHERS, STEP_COARSE, STEP_PACKING, STEP_WHOLE, SET_UP_STEPS } SetUpStep;

typedef struct {
  MultigridSettings settings;
  PetscReal        *coordinates; /* about their centre */
  PetscInt          dimension, points;
  const char       *fp64_reason; /* why the automatic precision is fp64, or NULL */
  PetscBool         needs_linearity;

  /* What the hierarchy was made from */
  Mat           matrix; /* the preconditioning matrix, or an AIJ copy */
  PetscObjectId source_id;
  PetscInt      source_block, source_vectors;
  PetscInt64    built_pattern, smoothed_pattern, smoothed_values;

  Place           place;
  Scalars        *scalars; /* on the device */
  PetscInt        level_count, block, modes;
  Level           levels[MOST_LEVELS];
  Coarse          coarse;
  PetscBool       complete; /* every level and transfer is there, so that new values need only the numeric work */
  char            cause[CAUSE_ROOM];
  PetscBool       visits_planned;
  EsslaScalarType scalar;
  PetscInt        prepared_columns[2]; /* by operation, or 0 */
  Graph           graphs[2];

  PetscInt       full_set_ups, numeric_set_ups;
  PetscLogDouble seconds[SET_UP_STEPS];
} PC_ESSLA;

/* One application of the cycle, or of its transpose. */
typedef struct {
  PC_ESSLA      *mg;
  EsslaOperation operation;
  PetscInt       columns;
} Pass;

typedef struct {
  PetscLogEvent steps[STEP_WHOLE], coarsen, cycle;
} MultigridEvents;

extern MultigridEvents essla_multigrid_events;

static inline MultigridSettings *SettingsOf(PC pc)
{
  return &((PC_ESSLA *)pc->data)->settings;
}

static inline Level *CoarsestLevel(PC_ESSLA *mg)
{
  return &mg->levels[mg->level_count - 1];
}

/* Rather than smoothed. */
static inline PetscBool LevelIsSolved(const PC_ESSLA *mg, PetscInt depth)
{
  return (PetscBool)(depth == mg->level_count - 1 && mg->coarse.method != BY_SMOOTHER);
}

/* The share of a level's diagonal that is rounding error. Each Galerkin product shrinks the entries some tenfold, and not their errors. */
static inline double RoundingNoise(PetscInt depth)
{
  return PetscMin(1e-14 * pow(10, depth), 1e-8);
}

/* settings.c */
extern const MultigridSettings essla_default_multigrid;
PetscErrorCode                 PCESSLACheckType(PC pc);
PetscErrorCode                 PCSetFromOptions_ESSLA(PC pc, OptionItems PetscOptionsObject);

/* view.c */
PetscErrorCode PCView_ESSLA(PC pc, PetscViewer viewer);

/* hierarchy.c */
PetscErrorCode PCSetUp_ESSLA(PC pc);
PetscErrorCode HierarchyFollow(PC pc);
PetscErrorCode HierarchyDestroy(PC_ESSLA *mg);
void           HierarchyOutdate(PC pc);
void           HierarchyChoosePrecision(PC_ESSLA *mg);
void           HierarchyUseStream(PC_ESSLA *mg, void *stream);

/* failure.c */
__attribute__((format(printf, 3, 4))) void FailSetUp(PC pc, PCFailedReason reason, const char *format, ...);
PetscErrorCode                             ReportFailedSetUp(PC pc);
PetscErrorCode                             LevelCheckRows(PC pc, PetscInt depth);

/* modes.c */
PetscErrorCode PCSetCoordinates_ESSLA(PC pc, PetscInt dimension, PetscInt points, PetscReal coordinates[]);
PetscErrorCode ModesGetSpace(PC pc, MatNullSpace *space, PetscBool *exact);
PetscErrorCode ModesCreate(PC pc, Modes *modes);

/* level.c */
PetscErrorCode LevelCreate(Operator *A, Level *level);
PetscErrorCode LevelSurvey(PC_ESSLA *mg, Level *level);
PetscErrorCode LevelVoidNoise(PC_ESSLA *mg, PetscInt depth);
PetscErrorCode LevelPrepare(const Pass *pass, Level *level);
void           LevelRelease(const Place *place, Level *level);

/* radius.c */
PetscErrorCode LevelOrthogonalise(PC_ESSLA *mg, const Level *level, double shift, const void *v, void *u, double sums[2]);
PetscErrorCode LevelEstimateRadius(PC_ESSLA *mg, Level *level);
double         LevelUpperBound(const Level *level);

/* coarse.c */
PetscErrorCode CoarseSetUp(PC pc, PetscBool *failed);
PetscErrorCode CoarseSolve(const Pass *pass, double weight, const void *b, void *x);
PetscErrorCode CoarseReset(PC_ESSLA *mg);
CoarseMethod   CoarseChooseMethod(PC_ESSLA *mg, PetscBool smoother_suffices);

/* inverse.c */
PetscErrorCode InvertDense(PetscInt size, double noise, const double scales[], double matrix[], PetscInt *nullity);

/* cycle.c */
PetscErrorCode MultiplyAndCount(Operator *A, EsslaOperation operation, const Fused *product);
PetscErrorCode CyclePrepare(const Pass *pass);
PetscErrorCode CyclePrepareLevel(const Pass *pass, PetscInt depth);
void           CycleForget(PC_ESSLA *mg);
PetscErrorCode CycleRun(const Pass *pass, double weight, const void *b, void *x);
PetscErrorCode CycleBelow(const Pass *pass, PetscInt depth);

/* visits.c */
PetscErrorCode PlanVisits(const Pass *pass);

/* graph.c */
PetscErrorCode GraphCapture(const Pass *pass);
PetscErrorCode GraphLaunch(const Pass *pass);
void           GraphDestroy(Graph *graph);

/* apply.c */
PetscErrorCode PCApply_ESSLA(PC pc, Vec r, Vec z);
PetscErrorCode PCApplyTranspose_ESSLA(PC pc, Vec r, Vec z);
PetscErrorCode PCMatApply_ESSLA(PC pc, Mat R, Mat Z);
PetscErrorCode PCMatApplyTranspose_ESSLA(PC pc, Mat R, Mat Z);
