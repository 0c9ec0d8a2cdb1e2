/* The aggregates by their definition: one sweep over the nodes, by falling priority. */
#include "coarsen.h"

typedef struct {
  const Level *level;
  double      *scale;
  float       *strength; /* of each entry, or zero where it is weak */
  int32_t     *root_of;
} Sweep;

static bool has_coupling(const Sample *sample, int32_t row, int32_t own_column, double diagonal)
{
  if (!sample->rows) return false;
  for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++)
    if (sample->column[k] != own_column && couples_row(sample->value[k], diagonal)) return true;
  return false;
}

static int32_t first_entry(const Level *level, int32_t node)
{
  return level->matrix.row_start[(int64_t)node * level->block];
}

static void weigh(const Sweep *sweep, int32_t node)
{
  const Level  *level     = sweep->level;
  const Sample *a         = &level->matrix;
  const int32_t block     = level->block;
  float         strongest = 0;
  for (int32_t row = node * block; row < (node + 1) * block; row++)
    for (int32_t k = a->row_start[row]; k < a->row_start[row + 1]; k++) {
      if (a->column[k] / block == node) continue;
      sweep->strength[k] = entry_strength(a->value[k], sweep->scale[row], sweep->scale[a->column[k]], row % block == a->column[k] % block);
      strongest          = fmaxf(strongest, sweep->strength[k]);
    }
  for (int32_t row = node * block; level->ghosts.rows && row < (node + 1) * block; row++)
    for (int32_t k = level->ghosts.row_start[row]; k < level->ghosts.row_start[row + 1]; k++)
      strongest = fmaxf(strongest, ghost_strength(level->ghosts.value[k], sweep->scale[row]));
  for (int32_t k = first_entry(level, node); k < first_entry(level, node + 1); k++)
    if (!is_strong(sweep->strength[k], strongest, threshold_for_block(level->threshold, block))) sweep->strength[k] = 0;
}

/* The root of the strong neighbour that pulls hardest, among those that have one. */
static int32_t nearest_root(const Sweep *sweep, int32_t node)
{
  const Level *level  = sweep->level;
  int32_t      leader = node;
  float        pull   = 0;
  if (sweep->root_of[node] != NO_AGGREGATE) return sweep->root_of[node];
  for (int32_t k = first_entry(level, node); k < first_entry(level, node + 1); k++) {
    const int32_t other = level->matrix.column[k] / level->block;
    if (sweep->strength[k] == 0 || sweep->root_of[other] == NO_AGGREGATE || !pulls_harder(sweep->strength[k], other, pull, leader))
      continue;
    leader = other;
    pull   = sweep->strength[k];
  }
  return sweep->root_of[leader];
}

static void try_as_root(const Sweep *sweep, int32_t node)
{
  const Level *level   = sweep->level;
  bool         coupled = false;
  for (int32_t row = node * level->block; row < (node + 1) * level->block; row++) coupled = coupled || sweep->scale[row] != 0;
  if (!coupled || nearest_root(sweep, node) != NO_AGGREGATE) return;
  sweep->root_of[node] = node;
  for (int32_t k = first_entry(level, node); k < first_entry(level, node + 1); k++)
    if (sweep->strength[k] > 0) sweep->root_of[level->matrix.column[k] / level->block] = node;
}

static int by_falling_priority(const void *a, const void *b)
{
  const uint32_t first = root_priority(*(const int32_t *)a), second = root_priority(*(const int32_t *)b);
  return (first < second) - (first > second);
}

bool aggregates_match_sweep(const Level *level, const Outcome *outcome)
{
  const Sample *a     = &level->matrix;
  const int32_t nodes = a->rows / level->block;
  const Sweep   sweep = {level, zeroed((size_t)a->rows, sizeof(double)), zeroed((size_t)entries_of(a), sizeof(float)),
                         zeroed((size_t)nodes, sizeof(int32_t))};
  int32_t      *order = zeroed((size_t)nodes, sizeof *order), *number = zeroed((size_t)nodes, sizeof *number), count = 0;
  for (int32_t row = 0; row < a->rows; row++) {
    const double diagonal = diagonal_of(a, row);
    sweep.scale[row]      = row_scale(diagonal, !has_coupling(a, row, row, diagonal) && !has_coupling(&level->ghosts, row, -1, diagonal));
  }
  for (int32_t node = 0; node < nodes; node++) {
    weigh(&sweep, node);
    order[node]         = node;
    sweep.root_of[node] = NO_AGGREGATE;
  }
  qsort(order, (size_t)nodes, sizeof *order, by_falling_priority);
  for (int32_t turn = 0; turn < nodes; turn++) try_as_root(&sweep, order[turn]);
  for (int32_t node = 0; node < nodes; node++)
    if (sweep.root_of[node] == node) number[node] = count++;

  bool matches = count == outcome->count;
  for (int32_t row = 0; matches && row < a->rows; row++)
    matches = outcome->of_row[row] == (sweep.scale[row] == 0 ? NO_AGGREGATE : number[nearest_root(&sweep, row / level->block)]);
  free(sweep.scale);
  free(sweep.strength);
  free(sweep.root_of);
  free(order);
  free(number);
  return matches;
}
