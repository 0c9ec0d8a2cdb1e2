/* Finding a panel's diagonals, with a small hash set of offsets. */
#include "backends/cpu/cpu.h"
#include <stdlib.h>

enum { SLOT_BITS = 9, SLOTS = 1 << SLOT_BITS, NO_OFFSET = INT32_MIN };

typedef struct {
  int32_t offset[SLOTS];
  uint8_t number[SLOTS]; /* in the order found */
  int32_t found[MOST_DIAGONALS + 1];
  int     count;
} OffsetSet;

static void clear_offsets(OffsetSet *set)
{
  for (int slot = 0; slot < SLOTS; slot++) set->offset[slot] = NO_OFFSET;
  set->count = 0;
}

/* Adds the offset if it is new. The caller stops at MOST_DIAGONALS. */
static int number_of(OffsetSet *set, int32_t offset)
{
  uint32_t slot = (uint32_t)offset * 2654435761u >> (32 - SLOT_BITS);
  while (set->offset[slot] != offset) {
    if (set->offset[slot] == NO_OFFSET) {
      set->offset[slot]      = offset;
      set->found[set->count] = offset;
      set->number[slot]      = (uint8_t)set->count++;
    } else slot = (slot + 1) % SLOTS;
  }
  return set->number[slot];
}

/* 0 if there are too many, or if a row's columns do not rise. */
int essla_cpu_count_diagonals(const Csr *csr, int32_t first_row, int rows)
{
  OffsetSet set;
  clear_offsets(&set);
  for (int32_t row = first_row; row < first_row + rows; row++) {
    int32_t previous = -1;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++) {
      if (csr->column[k] <= previous || number_of(&set, csr->column[k] - row) >= MOST_DIAGONALS) return 0;
      previous = csr->column[k];
    }
  }
  return set.count;
}

static int by_offset(const void *a, const void *b)
{
  const int32_t left = ((const Diagonal *)a)->offset, right = ((const Diagonal *)b)->offset;
  return (left > right) - (left < right);
}

void essla_cpu_pack_diagonals(const Csr *csr, const Tile *tile, Diagonal *diagonals)
{
  OffsetSet set;
  clear_offsets(&set);
  memset(diagonals, 0, tile->panel.diagonals * sizeof *diagonals);
  for (int r = 0; r < tile->panel.rows; r++) {
    const int32_t row = tile->first_row + r;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++)
      diagonals[number_of(&set, csr->column[k] - row)].rows[r / 32] |= 1u << r % 32;
  }
  for (int d = 0; d < set.count; d++) diagonals[d].offset = set.found[d];
  qsort(diagonals, tile->panel.diagonals, sizeof *diagonals, by_offset);
}
