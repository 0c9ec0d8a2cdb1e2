/* What the CPU's SpAMM files share. */
#pragma once
#include "backends/cpu/cpu.h"
#include "core/spamm/backend.h"

/* sweeps.c */
EsslaStatus essla_cpu_sweep(Workshop *shop, SweepRule rule, const Sweep *sweep, int64_t items, Totals *totals);
EsslaStatus essla_cpu_scan(Workshop *shop, int64_t *offsets, int64_t count, int64_t *total);
EsslaStatus essla_cpu_sort_pairs(Workshop *shop, PatchPair *pairs, int32_t count, uint64_t largest);

typedef void ItemRunner(const void *context, int64_t item);

/* Threads take the items as they come free. `work` is of all together, in entries of a vector product. */
void essla_cpu_run_items(const Workshop *shop, ItemRunner *run_item, const void *context, int64_t items, int64_t work);
