/* The roots, in rounds. Each candidate whose neighbourhood is still free bids its priority for every node in it, and one that wins them
   all takes them. That gives the roots of a sequential sweep by falling priority, on any number of threads.

   Nodes stand as candidates in a few waves, the highest priorities first. Most then find a neighbour taken, and never bid. */
#include "backends/cpu/multigrid/multigrid.h"
#include <stdatomic.h>

/* The first wave has about as many nodes as there will be roots of a 27-point stencil. Each has 4 times the nodes of the one before. */
enum { WAVES = 4, WAVE_GROWTH_BITS = 2 };

typedef struct {
  const LevelRows   *rows;
  const StrongGraph *graph;
  int32_t           *root_of;
  int32_t           *candidates; /* each thread's start at its first node */
  int32_t           *candidate_counts;
  _Atomic uint64_t  *bids;
  int                round;
} Auction;

static uint64_t bid_of(const Auction *auction, int32_t node)
{
  return (uint64_t)auction->round << 32 | root_priority(node);
}

static uint32_t priorities_before_wave(int wave)
{
  return wave ? UINT32_MAX >> (WAVES - wave) * WAVE_GROWTH_BITS : 0;
}

static bool has_coupled_row(const Auction *auction, int32_t node)
{
  const Range rows = rows_of_node(auction->rows, node);
  for (int32_t row = rows.begin; row < rows.end; row++)
    if (auction->graph->scale[row] != 0) return true;
  return false;
}

static bool may_be_root(const Auction *auction, int32_t node)
{
  const Range edges = auction->graph->edges[node];
  for (int32_t k = edges.begin; k < edges.end; k++)
    if (auction->root_of[auction->graph->neighbour[k]] != NO_AGGREGATE) return false;
  return auction->root_of[node] == NO_AGGREGATE && has_coupled_row(auction, node);
}

static void raise_bid(_Atomic uint64_t *highest, uint64_t bid)
{
  uint64_t seen = atomic_load_explicit(highest, memory_order_relaxed);
  while (seen < bid && !atomic_compare_exchange_weak_explicit(highest, &seen, bid, memory_order_relaxed, memory_order_relaxed)) {
  }
}

static EsslaStatus open_auction(const void *context, Range nodes, int part)
{
  const Auction *auction = context;
  for (int32_t node = nodes.begin; node < nodes.end; node++) {
    auction->root_of[node] = NO_AGGREGATE;
    atomic_init(&auction->bids[node], 0);
  }
  auction->candidate_counts[part] = 0;
  return ESSLA_OK;
}

static int32_t add_wave(const Auction *auction, Range nodes, int32_t *candidates)
{
  const uint32_t first = priorities_before_wave(auction->round), last = priorities_before_wave(auction->round + 1) - 1;
  int32_t        count = 0;
  for (int32_t node = nodes.begin; node < nodes.end; node++) {
    const uint32_t rank = ~root_priority(node);
    candidates[count]   = node;
    count += (rank - first <= last - first) & (auction->root_of[node] == NO_AGGREGATE);
  }
  return count;
}

/* Candidates lie too far apart for the processor to foresee. */
static inline __attribute__((always_inline)) void fetch_candidates(const StrongGraph *graph, const int32_t *candidates, int32_t count)
{
  enum { LISTS_AHEAD = 8, RANGES_AHEAD = 2 * LISTS_AHEAD };
  if (count <= RANGES_AHEAD) return;
  __builtin_prefetch(&graph->edges[candidates[RANGES_AHEAD]]);
  __builtin_prefetch(&graph->neighbour[graph->edges[candidates[LISTS_AHEAD]].begin]);
}

static EsslaStatus place_bids(const void *context, Range nodes, int part)
{
  const Auction     *auction    = context;
  const StrongGraph *graph      = auction->graph;
  int32_t           *candidates = auction->candidates + nodes.begin + part;
  int32_t            count = auction->candidate_counts[part], bidders = 0;
  if (auction->round < WAVES) count += add_wave(auction, nodes, candidates + count);
  for (int32_t c = 0; c < count; c++) {
    const int32_t node = candidates[c];
    fetch_candidates(graph, candidates + c, count - c);
    if (!may_be_root(auction, node)) continue;
    const uint64_t bid = bid_of(auction, node);
    raise_bid(&auction->bids[node], bid);
    for (int32_t k = graph->edges[node].begin; k < graph->edges[node].end; k++) raise_bid(&auction->bids[graph->neighbour[k]], bid);
    candidates[bidders++] = node;
  }
  auction->candidate_counts[part] = bidders;
  return ESSLA_OK;
}

static bool has_won(const Auction *auction, int32_t node)
{
  const uint64_t bid   = bid_of(auction, node);
  const Range    edges = auction->graph->edges[node];
  for (int32_t k = edges.begin; k < edges.end; k++)
    if (atomic_load_explicit(&auction->bids[auction->graph->neighbour[k]], memory_order_relaxed) != bid) return false;
  return atomic_load_explicit(&auction->bids[node], memory_order_relaxed) == bid;
}

static EsslaStatus award(const void *context, Range nodes, int part)
{
  const Auction     *auction    = context;
  const StrongGraph *graph      = auction->graph;
  int32_t           *candidates = auction->candidates + nodes.begin + part;
  int32_t            losers     = 0;
  for (int32_t c = 0; c < auction->candidate_counts[part]; c++) {
    const int32_t node = candidates[c];
    fetch_candidates(graph, candidates + c, auction->candidate_counts[part] - c);
    if (has_won(auction, node)) {
      auction->root_of[node] = node;
      for (int32_t k = graph->edges[node].begin; k < graph->edges[node].end; k++) auction->root_of[graph->neighbour[k]] = node;
    } else candidates[losers++] = node;
  }
  auction->candidate_counts[part] = losers;
  return ESSLA_OK;
}

static bool has_candidates(const Auction *auction, int parts)
{
  for (int part = 0; part < parts; part++)
    if (auction->candidate_counts[part]) return true;
  return auction->round < WAVES;
}

static EsslaStatus hold_auction(const Team *team, Auction *auction)
{
  const size_t nodes = (size_t)auction->graph->nodes, parts = (size_t)team->parts;
  TRY(essla_allocate((nodes + parts) * sizeof *auction->candidates, &auction->candidates)); /* a wave writes one past its end */
  TRY(essla_allocate(parts * sizeof *auction->candidate_counts, &auction->candidate_counts));
  TRY(essla_allocate(nodes * sizeof *auction->bids, &auction->bids));
  TRY(essla_multigrid_run(team, open_auction, auction));
  for (; has_candidates(auction, team->parts); auction->round++) {
    TRY(essla_multigrid_run(team, place_bids, auction));
    TRY(essla_multigrid_run(team, award, auction));
  }
  return ESSLA_OK;
}

EsslaStatus essla_find_roots(const Team *team, const StrongGraph *graph, int32_t *root_of)
{
  Auction auction          = {.rows = team->rows, .graph = graph};
  auction.root_of          = root_of;
  const EsslaStatus status = hold_auction(team, &auction);
  free(auction.candidates);
  free(auction.candidate_counts);
  free(auction.bids);
  return status;
}
