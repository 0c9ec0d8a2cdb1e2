/* Which parts of x to fetch for each panel. Tiles read x in an order that hardware prefetchers cannot follow, and a first
   touch then waits for memory alone. The pattern says ahead of time what they will read. */
#include "backends/cpu/cpu.h"

/* A direct-mapped model of the stretches that are still in the second-level cache: 256 kB of them. */
enum { REMEMBERED = 512 };

/* Returns false if the stretch is new, and the list full. */
static inline bool note_column(int32_t column, int32_t *remembered, Lookahead *list)
{
  const uint32_t stretch = (uint32_t)column / STRETCH;
  if (__builtin_expect(remembered[stretch % REMEMBERED] == (int32_t)stretch, 1)) return true;
  if (list->count == MOST_STRETCHES) return false;
  remembered[stretch % REMEMBERED]  = (int32_t)stretch;
  list->first_column[list->count++] = (int32_t)stretch * STRETCH;
  return true;
}

static bool list_along_diagonals(const Csr *csr, const Tile *tile, const Diagonal *diagonals, int32_t *remembered, Lookahead *list)
{
  for (int64_t row = tile->first_row; row < (int64_t)tile->first_row + tile->panel.rows + STRETCH; row += STRETCH)
    for (int d = 0; d < tile->panel.diagonals; d++) {
      const int64_t column = SMALLER(row, tile->first_row + tile->panel.rows - 1) + diagonals[d].offset;
      if (column >= 0 && column < csr->columns && !note_column((int32_t)column, remembered, list)) return false;
    }
  return true;
}

/* Returns false if there are more new stretches than the list holds. */
static bool list_new_stretches(const Csr *csr, const Plan *plan, const Tile *tile, int32_t *remembered, Lookahead *list)
{
  if (tile->form == ESSLA_KERNEL_DIAGONAL)
    return list_along_diagonals(csr, tile, (const Diagonal *)(plan->pattern + tile->index_offset), remembered, list);
  /* A sliced panel that keeps all its rows is read as one. */
  const bool     whole  = tile->panel.kept_rows == tile->panel.rows;
  const int32_t *column = csr->column, block = tile->block;
  for (int32_t row = tile->first_row; row < tile->first_row + tile->panel.rows; row += whole ? tile->panel.rows : block) {
    if (csr_row_length(csr, row) > tile->panel.longest_kept) continue;
    for (int64_t k = csr->row_start[row], end = csr->row_start[row + (whole ? tile->panel.rows : 1)]; k < end; k += block)
      if (!note_column(column[k], remembered, list)) return false;
  }
  return true;
}

void essla_cpu_look_ahead(const Csr *csr, const Plan *plan, Range panels)
{
  Lookahead *lookaheads = ((Schedule *)plan->schedule)->lookaheads;
  Lookahead  unused, *list = &unused;
  int32_t    remembered[REMEMBERED];
  memset(remembered, -1, sizeof remembered);
  for (int32_t p = panels.begin; p < panels.end; p++) {
    const Tile *tile = &plan->tiles[p];
    if (tile->form == FORM_COVERED) continue;
    list->count = 0;
    /* A panel that ranges over a wide x would use too little of each stretch. */
    if (!list_new_stretches(csr, plan, tile, remembered, list) && tile->index_bytes == 4) list->count = 0;
    list = &lookaheads[p];
  }
  list->count = 0;
}
