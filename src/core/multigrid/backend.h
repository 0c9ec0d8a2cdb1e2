/* What smoothed aggregation asks of a device: from one rank's rows of a level to its rows of the prolongator.
   All arrays are in the backend's memory. Every step gives the same bits on every run. */
#pragma once
#include "core/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_MODES = 16, NO_AGGREGATE = -1 };

/* A connection is strong from this share of its node's strongest. Stretched trilinear elements have false ones at a quarter, and
   at 0.35 beside a free boundary. */
#define DEFAULT_STRENGTH_THRESHOLD 0.4

/* One rank's rows of a level. A node is `block` rows in a row. Columns are sorted and do not repeat. */
typedef struct {
  Csr           local;  /* the square block of the rank's own columns */
  Csr           remote; /* the ghosts' columns. Only aggregate() reads it, and it may be all zeros */
  const double *diagonal;
  int32_t       block;
} LevelRows;

/* Nodes gathered around roots that are more than two strong connections apart. */
typedef struct {
  int32_t  count;
  int32_t *of_row; /* NO_AGGREGATE for a row that the smoother solves alone. The caller gives the room */
  void    *own;    /* the backend's: what later steps need of the members and of the strong connections */
} Aggregates;

/* The tentative prolongator. Row i has `modes` values, in the columns from modes * of_row[i] on. */
typedef struct {
  const Aggregates *aggregates;
  int32_t           modes;
  const double     *values;
  const double     *coarse; /* as factor_modes() left it */
} Tentative;

struct MultigridBackend {
  /* A node's neighbourhood is itself and its strong neighbours. In order of falling priority,
     each node with a row that is not lone becomes a root if its neighbourhood meets no earlier root's. Those neighbourhoods are the
     aggregates, numbered in the order of their roots. Each node left over then follows one of its strong neighbours in them. */
  EsslaStatus (*aggregate)(const Execution *run, const LevelRows *rows, double threshold, Aggregates *aggregates);
  /* Frees `own`, which smooth() does not need. */
  void (*release_aggregates)(Aggregates *aggregates);

  /* fine = tentative * coarse, with orthonormal columns in each aggregate. All three are row-major with `modes` columns. A mode that an
     aggregate has no room for gets a zero column in `tentative` and a zero row in `coarse`, which is an upper triangle for each aggregate.
     A row without an aggregate gets zeros. */
  EsslaStatus (*factor_modes)(const Execution *run, const LevelRows *rows, const Aggregates *aggregates, int32_t modes, const double *fine,
                              double *tentative, double *coarse);

  /* The sorted pattern of P = (I - damping D^-1 A) T, with A the local block, in arrays for the caller to release. A row without an
     aggregate is empty. The other rows of a node all have every mode of the same aggregates: the node's own, its strong neighbours'
     and, unless drops_weak_connections(), those of all its columns. If is_hub(), they have only its own. */
  EsslaStatus (*find_prolongator)(const Execution *run, const LevelRows *rows, const Tentative *tentative, int32_t **row_start,
                                  int32_t **column, int32_t *entries);
  /* Its values. Terms outside the pattern are lumped onto the row's own aggregate, so that P maps the coarse modes as if none had been
     dropped. New values of A repeat only this step. */
  EsslaStatus (*smooth)(const Execution *run, const LevelRows *rows, const Tentative *tentative, double damping, const Csr *pattern,
                        double *values);

  /* Optional: P' A P without a stored A P, for a prolongator of the steps above. If `coarse` is all zeros it gets sorted arrays for the
     caller to release, after a failure too. Otherwise it is an earlier result, and only its values are rewritten. */
  EsslaStatus (*galerkin)(const Execution *run, const Csr *local, const Csr *prolongator, int32_t modes, Csr *coarse,
                          int64_t *multiplications);
};

#ifdef __cplusplus
}
#endif
