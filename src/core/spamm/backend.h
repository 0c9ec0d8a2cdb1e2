/* What SpAMM asks of a device. */
#pragma once
#include "core/backend.h"
#include "core/spamm/pruning.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Memory of the backend's that only grows. Growing loses what it held. */
typedef struct {
  void  *memory;
  size_t bytes;
} Reserve;

typedef struct {
  const Backend  *backend;
  Execution       run;
  EsslaScalarType scalar;
  bool            uses_tf32;
  Reserve         scratch;    /* the backend's own, within one call */
  void           *belongings; /* what it keeps between calls, or NULL */
} Workshop;

/* `pointer` is the address of any pointer. */
EsslaStatus essla_grow(const Workshop *shop, Reserve *reserve, size_t bytes, void *pointer);

struct SpammBackend {
  /* Waits for the device only if there are `totals` to fill. */
  EsslaStatus (*sweep)(Workshop *shop, SweepRule rule, const Sweep *sweep, int64_t items, Totals *totals);
  /* Turns counts into places. There is room for one more, the total. */
  EsslaStatus (*scan)(Workshop *shop, int64_t *offsets, int64_t count, int64_t *total);
  /* By keys of at most `largest`. Pairs of one key come in the same order on every run. */
  EsslaStatus (*sort)(Workshop *shop, PatchPair *pairs, int32_t count, uint64_t largest);

  /* Sets every tile's norm. */
  EsslaStatus (*measure)(Workshop *shop, const Place *place, Patch *patches, int32_t count);
  /* Copies the tiles that have slots. */
  EsslaStatus (*move)(Workshop *shop, const Place *from, const Place *to, const Patch *patches, int32_t count);
  EsslaStatus (*clear)(Workshop *shop, const Place *dense);

  /* Writes the result's tiles that have slots, from the sweep's pairs and threshold. */
  EsslaStatus (*multiply)(Workshop *shop, const Sweep *plan, const Place *result);
  /* The whole product, for a row-major result. NULL where `multiply` is as fast as a dense library. */
  EsslaStatus (*multiply_whole)(Workshop *shop, const Place *left, const Place *right, const Place *result);
  void (*release_belongings)(void *belongings);
};

#ifdef __cplusplus
}
#endif
