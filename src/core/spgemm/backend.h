/* What the core asks of a device for sparse times sparse. Every product is one or two stages, each left times right. */
#pragma once
#include "core/backend.h"
#include <essla_product.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Device memory that a product holds. */
typedef struct {
  int64_t bytes, peak_bytes;
} Ledger;

SHARED_RULE void record_bytes(Ledger *ledger, int64_t change)
{
  ledger->bytes += change;
  ledger->peak_bytes = LARGER(ledger->peak_bytes, ledger->bytes);
}

typedef struct {
  int64_t multiplications, entries;
} Prediction;

typedef struct {
  Csr              left, right;     /* either may be a transpose, with `source`; rows may be unsorted and repeat columns */
  int64_t          workspace_limit; /* 0 for none */
  EsslaAccumulator accumulator;
  Ledger          *ledger; /* the backend records all that it allocates, and what it frees itself */

  /* Set by the symbolic phase. The core releases the arrays, after a failure too. */
  Prediction predicted;
  int32_t    entries;
  int32_t   *row_start, *column;
  double    *value;
  void      *plan; /* the backend's own, for the numeric phase */
} Stage;

struct SpgemmBackend {
  EsslaStatus (*predict)(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction);
  /* With `with_values` it also allocates and fills the stage's values, in the same pass where that is faster. */
  EsslaStatus (*analyse)(const Execution *run, Stage *stage, bool with_values);
  EsslaStatus (*compute)(const Execution *run, Stage *stage, double *values);
  void (*release_plan)(Stage *stage);
  void (*describe)(const Stage *stage, FILE *output);
};

#ifdef __cplusplus
}
#endif
