/* The prolongator's pattern. One pass lists the aggregates that each node reaches, and a second spells out its rows' columns. */
#include "backends/cpu/multigrid/multigrid.h"

/* Up to here, counting the smaller numbers for each beats a sort, as it has no branch to mispredict. */
enum { LONGEST_RANKED_LIST = 32 };

typedef struct {
  const LevelRows *rows;
  const Tentative *tentative;
  int32_t         *lists;   /* for each node its length and its aggregates, end to end within a thread */
  int64_t         *entries; /* of each thread, and then before it */
  int32_t         *row_start, *column;
} Listing;

typedef struct {
  int32_t *last_seen; /* for each aggregate, one more than the last node to list it */
  int32_t *list;
  int32_t  node, length;
} Reach;

/* A node needs a place for each of its entries, its length and its own aggregate. */
static int64_t room_before(const LevelRows *rows, int32_t node)
{
  const Range earlier = rows_of_nodes(rows, (Range){0, node});
  return (int64_t)entries_of_rows(&rows->local, earlier).end + 2 * (int64_t)node;
}

static inline void reach_for(Reach *reach, const int32_t *aggregate_of, const int32_t *index, Range places)
{
  for (int32_t k = places.begin; k < places.end; k++) {
    const int32_t aggregate = aggregate_of[index[k]];
    if (aggregate == NO_AGGREGATE) continue;
    reach->list[reach->length] = aggregate;
    reach->length += reach->last_seen[aggregate] <= reach->node;
    reach->last_seen[aggregate] = reach->node + 1;
  }
}

/* The list starts with the node's own aggregate, which mostly settles it. */
static bool keeps_weak_connections(const Tentative *tentative, const Reach *reach)
{
  int32_t first_whole = 0;
  while (first_whole < reach->length && !has_every_mode(tentative, reach->list[first_whole])) first_whole++;
  return !drops_weak_connections(first_whole == 0, first_whole < reach->length);
}

static int32_t list_aggregates(const Listing *job, Reach reach)
{
  const LevelRows  *rows       = job->rows;
  const Aggregates *aggregates = job->tentative->aggregates;
  const Grouping   *grouping   = aggregates->own;
  const Range       entries    = entries_of_rows(&rows->local, rows_of_node(rows, reach.node));
  const int32_t     own        = grouping->of_node[reach.node];
  if (own == NO_AGGREGATE) return 0;
  reach_for(&reach, grouping->of_node, &reach.node, (Range){0, 1});
  if (is_hub(entries.end - entries.begin, rows->block)) return reach.length;
  reach_for(&reach, grouping->of_node, grouping->graph.neighbour, grouping->graph.edges[reach.node]);
  if (keeps_weak_connections(job->tentative, &reach)) reach_for(&reach, aggregates->of_row, rows->local.column, entries);
  return reach.length;
}

static EsslaStatus list_nodes(const void *context, Range nodes, int part)
{
  const Listing *job    = context;
  int32_t       *list   = job->lists + room_before(job->rows, nodes.begin), *last_seen;
  int64_t        blocks = 0;
  TRY(allocate_zeros((size_t)job->tentative->aggregates->count * sizeof *last_seen, &last_seen));
  for (int32_t node = nodes.begin; node < nodes.end; node++, list += 1 + *list) {
    const Range rows = rows_of_node(job->rows, node);
    *list            = list_aggregates(job, (Reach){last_seen, list + 1, node, 0});
    for (int32_t row = rows.begin; row < rows.end; row++) blocks += job->tentative->aggregates->of_row[row] == NO_AGGREGATE ? 0 : *list;
  }
  job->entries[part] = blocks * job->tentative->modes;
  free(last_seen);
  return ESSLA_OK;
}

/* Returns where the sorted list is: in place, or in `room`. */
static const int32_t *sort_list(int32_t length, int32_t *list, int32_t room[LONGEST_RANKED_LIST])
{
  if (length > LONGEST_RANKED_LIST) {
    qsort(list, (size_t)length, sizeof *list, by_rising_index);
    return list;
  }
  for (int32_t k = 0; k < length; k++) {
    int32_t rank = 0;
    for (int32_t other = 0; other < length; other++) rank += list[other] < list[k];
    room[rank] = list[k];
  }
  return room;
}

static EsslaStatus spell_out_rows(const void *context, Range nodes, int part)
{
  const Listing *job   = context;
  const int32_t  modes = job->tentative->modes;
  int32_t       *list  = job->lists + room_before(job->rows, nodes.begin);
  int32_t        end = (int32_t)job->entries[part], room[LONGEST_RANKED_LIST] = {0};
  for (int32_t node = nodes.begin; node < nodes.end; node++, list += 1 + *list) {
    const Range    rows   = rows_of_node(job->rows, node);
    const int32_t *sorted = sort_list(*list, list + 1, room);
    for (int32_t row = rows.begin; row < rows.end; row++) {
      const int32_t length = job->tentative->aggregates->of_row[row] == NO_AGGREGATE ? 0 : *list;
      for (int32_t k = 0; k < length; k++)
        for (int32_t mode = 0; mode < modes; mode++) job->column[end++] = sorted[k] * modes + mode;
      job->row_start[row + 1] = end;
    }
  }
  return ESSLA_OK;
}

static EsslaStatus find_pattern(const Team *team, Listing *job)
{
  const LevelRows *rows = job->rows;
  TRY(essla_allocate((size_t)room_before(rows, rows->local.rows / rows->block) * sizeof *job->lists, &job->lists));
  TRY(essla_allocate((size_t)team->parts * sizeof *job->entries, &job->entries));
  TRY(essla_multigrid_run(team, list_nodes, job));
  const int64_t entries = essla_counts_to_starts(team->parts, job->entries);
  if (entries > INT32_MAX)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "a prolongator of %lld entries is too large for 32-bit indices: use more ranks",
                   (long long)entries);
  TRY(essla_allocate(((size_t)rows->local.rows + 1) * sizeof *job->row_start, &job->row_start));
  TRY(essla_allocate((size_t)entries * sizeof *job->column, &job->column));
  job->row_start[0] = 0;
  return essla_multigrid_run(team, spell_out_rows, job);
}

EsslaStatus essla_cpu_find_prolongator(const Execution *run, const LevelRows *rows, const Tentative *tentative, int32_t **row_start,
                                       int32_t **column, int32_t *entries)
{
  const Team        team   = essla_multigrid_team(run, rows);
  Listing           job    = {.rows = rows, .tentative = tentative};
  const EsslaStatus status = find_pattern(&team, &job);
  free(job.lists);
  free(job.entries);
  if (status != ESSLA_OK) {
    free(job.row_start);
    free(job.column);
    return status;
  }
  *row_start = job.row_start;
  *column    = job.column;
  *entries   = job.row_start[rows->local.rows];
  return ESSLA_OK;
}
