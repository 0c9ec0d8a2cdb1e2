/* The project's performance targets, and how a run stands against each. It needs no PETSc. */
#ifndef BENCH_REPORT_TARGETS_H
#define BENCH_REPORT_TARGETS_H

#include "../result.h"

/* A speed-up must reach its goal. The others must stay within it. */
typedef enum {
  MEASURE_SPEEDUP,
  MEASURE_ANALYSIS,
  MEASURE_NEW_VALUES,
  MEASURE_PACKED_SHARE,
  MEASURE_SLOWDOWN,
  MEASURE_MEMORY,
  MEASURE_MEMORY_OVER_AIJ,
  MEASURE_MEMORY_OVER_SUPERLU,
  MEASURE_PREDICTION_ERROR, /* its mean is arithmetic */
  MEASURE_PREDICTION_COST,
  MEASURE_SOLVE_SPEEDUP, /* without the set-up */
  MEASURE_ITERATIONS,    /* this and the next two are over the rival's */
  MEASURE_RENEWAL,
  MEASURE_SOLVER_MEMORY,
  MEASURE_RENEWAL_SHARE
} Measure;

/* The results that a target is about. */
typedef struct {
  unsigned    operations, groups;
  const char *family;               /* NULL for any */
  int         members;              /* of a geometric mean, out of cache; 0 to take the worst result instead, in cache or out */
  int         columns;              /* of the dense operand; 0 for any */
  unsigned    entrants;             /* ESSLA's side of a speed-up; 0 for the peers' counterparts */
  bool        where_rival_finishes; /* the rival's failures do not make the figure partial */
} Scope;

typedef struct {
  const char *label;
  unsigned    layouts;
  Scope       scope;
  Measure     measure;
  unsigned    peers; /* a speed-up is over the fastest of these */
  double      goal;
} Target;

typedef enum { VERDICT_NOT_RUN, VERDICT_MET, VERDICT_MISSED, VERDICT_PARTIAL, VERDICT_FAILED, VERDICT_COUNT } Verdict;

typedef struct {
  Verdict       verdict;
  double        figure;
  const Result *worst; /* NULL for a mean */
} Standing;

static inline bool target_is_speedup(const Target *target)
{
  return target->measure == MEASURE_SPEEDUP || target->measure == MEASURE_SOLVE_SPEEDUP;
}

extern const Target      targets[];
extern const int         target_count;
extern const char *const verdict_names[VERDICT_COUNT];

/* What a run left out, as far as its results cannot show it. */
typedef struct {
  bool matrices, real_matrices;
  bool size; /* the matrices may not have been out of cache */
} Omissions;

Standing target_judge(const Target *target, Layout layout, const Result *results, int count, Omissions omissions);

#endif
