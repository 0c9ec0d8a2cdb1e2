/* What the core asks of a device for sparse times sparse. Every product is one or two stages, each left times right. */
#pragma once
#include "core/backend.h"
#include "core/observer.h"
#include "core/spgemm/prediction.h"
#include "core/spgemm/room.h"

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

/* Arrays for the result that are an adapter's. */
typedef struct {
  EsslaResultRoom *offer; /* or NULL */
  void            *owner;
  int32_t         *column;
  double          *value;
} Room;

typedef struct {
  Csr              left, right;     /* either may be a transpose, with `source`; rows may be unsorted and repeat columns */
  int64_t          workspace_limit; /* 0 for none */
  EsslaAccumulator accumulator;
  EsslaFormat      format;   /* the symbolic phase turns AUTO into its choice */
  EsslaObserver   *observer; /* or NULL */
  Ledger          *ledger;   /* the backend records all that it allocates, and what it frees itself */
  Room             room;     /* a backend that takes the offer keeps the arrays here, and sets the stage's `column` */

  /* Set by the symbolic phase. The core releases the arrays, after a failure too. */
  Prediction predicted;
  int32_t    entries;
  int32_t   *row_start, *column;
  double    *value;
  void      *plan; /* the backend's own, for the numeric phase */
} Stage;

/* Settings that make a candidate. */
typedef struct {
  const char      *name;
  EsslaFormat      format;
  EsslaAccumulator accumulator;
} Strategy;

/* The caller starts both costs. The first also has what new memory adds to a first numeric phase. */
typedef struct {
  Strategy strategy; /* a format of AUTO becomes the choice */
  Cost     symbolic, numeric;
  bool     applies;
} Estimate;

/* Refuses a result that has, or has at least, this many entries if the index type cannot count them. */
EsslaStatus essla_check_result_size(const Stage *stage, int64_t entries);

/* The core keeps operands without entries to itself. */
struct SpgemmBackend {
  EsslaStatus (*predict)(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction);
  /* Optional: the entries alone, where leaving out the exact count of multiplications saves time. */
  EsslaStatus (*predict_entries)(const Execution *run, const Csr *left, const Csr *right, int64_t *entries);
  /* Of a stage that is not analysed, and that it leaves so. */
  EsslaStatus (*estimate)(const Execution *run, const Stage *stage, int count, Estimate *estimates);
  /* With `with_values` it may also allocate and fill the stage's values. If it leaves them NULL, `compute` follows. */
  EsslaStatus (*analyse)(const Execution *run, Stage *stage, bool with_values);
  EsslaStatus (*compute)(const Execution *run, Stage *stage, double *values);
  void (*release_plan)(Stage *stage); /* called only if there is a plan */
  void (*describe)(const Stage *stage, FILE *output);
};

#ifdef __cplusplus
}
#endif
