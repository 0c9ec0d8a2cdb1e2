/* SpAMM's bookkeeping on the CPU. The totals do not depend on the thread count. */
#include "backends/cpu/spamm/spamm.h"
#include "core/error.h"
#include <stdlib.h>

enum { BATCH = 1024, ITEM_WORK = 16 };

typedef struct {
  ItemRunner *run_item;
  const void *context;
  int64_t     items, *next;
} Queue;

static void drain(const void *context, int part)
{
  const Queue *queue = context;
  (void)part;
  for (int64_t item; (item = __atomic_fetch_add(queue->next, 1, __ATOMIC_RELAXED)) < queue->items;) queue->run_item(queue->context, item);
}

void essla_cpu_run_items(const Workshop *shop, ItemRunner *run_item, const void *context, int64_t items, int64_t work)
{
  const int useful = essla_cpu_threads_for(&shop->run, work), threads = (int)LARGER(SMALLER(useful, items), 1);
  int64_t   next = 0;
  essla_cpu_run_parts(drain, &(Queue){run_item, context, items, &next}, threads, threads);
}

typedef struct {
  const Sweep *sweep;
  int64_t      items;
  Totals      *totals; /* of each batch, or NULL */
} Batches;

typedef Totals Rule(const Sweep *sweep, int64_t item);

static inline __attribute__((always_inline)) void run_batch(Rule *rule, const Batches *batches, int64_t batch)
{
  Totals all = totals_of(0, 0);
  for (int64_t item = batch * BATCH; item < SMALLER((batch + 1) * BATCH, batches->items); item++)
    all = joined_totals(all, rule(batches->sweep, item));
  if (batches->totals) batches->totals[batch] = all;
}

#define BATCH_RUNNER(rule)                                                                                                                 \
  static void batch_of_##rule(const void *batches, int64_t batch)                                                                          \
  {                                                                                                                                        \
    run_batch(rule, batches, batch);                                                                                                       \
  }
FOR_EACH_SWEEP(BATCH_RUNNER)

#define BATCH_RUNNER_NAME(rule) batch_of_##rule,

EsslaStatus essla_cpu_sweep(Workshop *shop, SweepRule rule, const Sweep *sweep, int64_t items, Totals *totals)
{
  static ItemRunner *const runners[SWEEPS] = {FOR_EACH_SWEEP(BATCH_RUNNER_NAME)};
  const int64_t            count           = divide_up(items, BATCH);
  Batches                  batches         = {sweep, items, NULL};
  if (totals) TRY(essla_grow(shop, &shop->scratch, (size_t)count * sizeof *totals, &batches.totals));
  essla_cpu_run_items(shop, runners[rule], &batches, count, items * ITEM_WORK);
  if (!totals) return ESSLA_OK;
  *totals = totals_of(0, 0);
  for (int64_t batch = 0; batch < count; batch++) *totals = joined_totals(*totals, batches.totals[batch]);
  return ESSLA_OK;
}

EsslaStatus essla_cpu_scan(Workshop *shop, int64_t *offsets, int64_t count, int64_t *total)
{
  (void)shop;
  *total = 0;
  for (int64_t k = 0; k < count; k++) {
    const int64_t own = offsets[k];
    offsets[k]        = *total;
    *total += own;
  }
  offsets[count] = *total;
  return ESSLA_OK;
}

static int by_key(const void *first, const void *second)
{
  const PatchPair *a = first, *b = second;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  return a->left != b->left ? a->left - b->left : a->right - b->right;
}

EsslaStatus essla_cpu_sort_pairs(Workshop *shop, PatchPair *pairs, int32_t count, uint64_t largest)
{
  (void)shop;
  (void)largest;
  qsort(pairs, (size_t)count, sizeof *pairs, by_key);
  return ESSLA_OK;
}
