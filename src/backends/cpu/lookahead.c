/* Which parts of x to fetch for each panel. Tiles read x in an order that hardware prefetchers cannot follow, and a first
   touch then waits for memory alone. The pattern says ahead of time what they will read. */
#include "backends/cpu/cpu.h"

/* A direct-mapped model of the stretches that are still in the second-level cache: 256 kB of them. */
enum { REMEMBERED = 512 };

/* Returns false if there are more new stretches than the list holds. */
static bool list_new_stretches(const Csr *csr, const Tile *tile, int32_t *remembered, Lookahead *list)
{
  for (int32_t row = tile->first_row; row < tile->first_row + tile->panel.rows; row += tile->block) {
    if (csr_row_length(csr, row) > tile->panel.longest_kept) continue;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k += tile->block) {
      const uint32_t stretch = (uint32_t)csr->column[k] / STRETCH;
      if (remembered[stretch % REMEMBERED] == (int32_t)stretch) continue;
      if (list->count == MOST_STRETCHES) return false;
      remembered[stretch % REMEMBERED]  = (int32_t)stretch;
      list->first_column[list->count++] = (int32_t)stretch * STRETCH;
    }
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
    if (!list_new_stretches(csr, tile, remembered, list) && tile->index_bytes == 4) list->count = 0;
    list = &lookaheads[p];
  }
  list->count = 0;
}
