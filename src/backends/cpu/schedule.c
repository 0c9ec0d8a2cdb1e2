/* Sharing work among threads, by entries plus rows. The shares depend on the matrix and the thread count alone. */
#include "backends/cpu/cpu.h"
#include "core/error.h"
#include "core/memory.h"
#include <fenv.h>
#include <omp.h>

/* Some microseconds of work: less would not cover waking the thread and moving its part of the vectors. */
enum { LEAST_WORK_PER_THREAD = 10000 };

int essla_cpu_threads_for(const Execution *run, int64_t work)
{
  const int64_t useful = work / LEAST_WORK_PER_THREAD;
  if (useful < 2) return 1;
  const int allowed = run->threads ? run->threads : omp_get_max_threads();
  return (int)SMALLER(useful, allowed);
}

int essla_cpu_threads(const Execution *run, const Csr *csr)
{
  return essla_cpu_threads_for(run, (int64_t)csr->entries + csr->rows);
}

int essla_cpu_team(const Execution *run, const Csr *csr, const Schedule *schedule)
{
  const int threads = essla_cpu_threads(run, csr);
  return SMALLER(threads, schedule->share_count);
}

void essla_cpu_run_parts(PartRunner *run_part, const void *context, int parts, int threads)
{
  /* Even a team of one costs OpenMP an allocation. */
  if (threads == 1) {
    for (int part = 0; part < parts; part++) run_part(context, part);
    return;
  }
  /* A pool's threads keep the traps and rounding that they were born with, so they borrow the caller's. */
  fenv_t callers;
  (void)fegetenv(&callers);
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int part = 0; part < parts; part++) {
    fenv_t own;
    (void)fegetenv(&own);
    (void)fesetenv(&callers);
    run_part(context, part);
    (void)fesetenv(&own);
  }
}

/* The first row that has so much work before it: an entry counts 1, and a row `row_work`. */
int32_t essla_cpu_row_after_work(const Csr *csr, int row_work, int64_t work)
{
  int32_t low = 0, high = csr->rows;
  while (low < high) {
    const int32_t middle = low + (high - low) / 2;
    if (csr->row_start[middle] + (int64_t)middle * row_work < work) low = middle + 1;
    else high = middle;
  }
  return low;
}

static int32_t first_row_of_thread(const Csr *csr, int thread, int threads)
{
  if (thread == 0 || thread == threads) return thread ? csr->rows : 0;
  return essla_cpu_row_after_work(csr, 1, ((int64_t)csr->entries + csr->rows) * thread / threads);
}

Range essla_cpu_rows_of_thread(const Csr *csr, int thread, int threads)
{
  return (Range){first_row_of_thread(csr, thread, threads), first_row_of_thread(csr, thread + 1, threads)};
}

static int64_t work_of(const Tile *tile)
{
  return (int64_t)tile->entries + (is_segment(tile) ? 1 : tile->panel.rows);
}

/* A single plan codes even a few values in fp32, whose padding makes that the larger. */
static int64_t room_for_values(const Tile *tile)
{
  const int32_t slots = value_slots(tile);
  return slots ? aligned_bytes(tile, LARGER(coded_bytes(CODING_FP64, slots), coded_bytes(CODING_FP32, slots))) : 0;
}

static void share_out(const Tile *tiles, Range all, bool segments, Schedule *schedule)
{
  int64_t total = 0, done = 0;
  for (int32_t t = all.begin; t < all.end; t++) total += work_of(&tiles[t]);
  for (int32_t s = 0, t = all.begin; s < schedule->share_count; s++) {
    Share        *share = &schedule->shares[s];
    const int32_t begin = t;
    const int64_t goal  = total * (s + 1) / schedule->share_count;
    for (; t < all.end && done + work_of(&tiles[t]) / 2 <= goal; t++) {
      done += work_of(&tiles[t]);
      share->value_room += room_for_values(&tiles[t]);
      share->largest_tile = LARGER(share->largest_tile, value_slots(&tiles[t]));
    }
    *(segments ? &share->segments : &share->panels) = (Range){begin, t};
  }
}

static EsslaStatus list_split_rows(Plan *plan, Schedule *schedule)
{
  const Tile *segments = plan->tiles + plan->panels;
  size_t      count    = 0;
  for (int32_t s = 0; s < plan->segments; s++) count += segments[s].segment.piece == 1;
  TRY(essla_allocate(count * sizeof *schedule->split_rows, &schedule->split_rows));
  for (int32_t s = 0; s < plan->segments; s++)
    if (segments[s].segment.piece == 1)
      schedule->split_rows[schedule->split_row_count++] =
          (SplitRow){segments[s].first_row, segments[s].segment.first_partial, segments[s].segment.pieces};
  plan->schedule_bytes += (int64_t)(count * sizeof *schedule->split_rows);
  return ESSLA_OK;
}

/* Also allocates the values, which no load can then outgrow. */
EsslaStatus essla_cpu_schedule(int threads, Plan *plan)
{
  const size_t bytes = sizeof(Schedule) + (size_t)threads * sizeof(Share);
  TRY(essla_allocate(bytes, &plan->schedule));
  Schedule *schedule    = memset(plan->schedule, 0, bytes);
  schedule->share_count = threads;
  plan->schedule_bytes  = (int64_t)bytes;
  share_out(plan->tiles, (Range){0, plan->panels}, false, schedule);
  share_out(plan->tiles, (Range){plan->panels, tile_count(plan)}, true, schedule);
  int64_t room = 0;
  for (int s = 0; s < threads; s++) {
    schedule->shares[s].value_offset = room;
    room += round_up(schedule->shares[s].value_room + READ_SLACK, PANEL_ALIGNMENT);
  }
  TRY(essla_allocate((size_t)room, &plan->values));
  TRY(essla_allocate((size_t)plan->panels * sizeof(Lookahead), &schedule->lookaheads));
  plan->schedule_bytes += plan->panels * (int64_t)sizeof(Lookahead);
  return list_split_rows(plan, schedule);
}

void essla_cpu_release_schedule(void *schedule)
{
  if (!schedule) return;
  free(((Schedule *)schedule)->lookaheads);
  free(((Schedule *)schedule)->split_rows);
  free(schedule);
}
