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

/* The first row from `row` on, and at most `end`, that is not the one `period` before it, moved as many columns on. A grid has one
   such run a line. */
static int32_t end_of_run(const Csr *csr, int32_t row, int32_t end, int period)
{
  enum { CHUNK = 16 }; /* entries that are compared without a branch */
  const int32_t *start = csr->row_start, *column = csr->column, back = start[row] - start[row - period];
  int64_t        k = start[row];
  for (int32_t differences = 0; k + CHUNK <= start[end]; k += CHUNK) {
#pragma omp simd reduction(| : differences)
    for (int64_t i = k; i < k + CHUNK; i++) differences |= (column[i] - column[i - back]) ^ period;
    if (differences) break;
  }
  while (k < start[end] && column[k] - column[k - back] == period) k++;
  while (row < end && start[row + 1] <= k && start[row + 1] - start[row + 1 - period] == back) row++;
  return row;
}

/* 0 if there are more than `most`, or if a row's columns do not rise. Rows are expected to repeat with the period. */
int essla_cpu_count_diagonals(const Csr *csr, Range rows, int period, int most)
{
  OffsetSet set;
  clear_offsets(&set);
  for (int32_t row = rows.begin; row < rows.end;) {
    int32_t previous = -1;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++) {
      if (csr->column[k] <= previous || number_of(&set, csr->column[k] - row) >= most) return 0;
      previous = csr->column[k];
    }
    if (++row - period >= rows.begin) row = end_of_run(csr, row, rows.end, period);
  }
  return set.count;
}

static int by_offset(const void *a, const void *b)
{
  const int32_t left = ((const Diagonal *)a)->offset, right = ((const Diagonal *)b)->offset;
  return (left > right) - (left < right);
}

static void mark_rows(Diagonal *diagonal, int begin, int end)
{
  for (int word = begin / WORD_ROWS; word * WORD_ROWS < end; word++) {
    const int below = LARGER(begin - word * WORD_ROWS, 0), above = LARGER((word + 1) * WORD_ROWS - end, 0);
    diagonal->rows[word] |= UINT32_MAX << below & UINT32_MAX >> above;
  }
}

void essla_cpu_pack_diagonals(const Csr *csr, const Tile *tile, Diagonal *diagonals)
{
  OffsetSet set;
  clear_offsets(&set);
  memset(diagonals, 0, tile->panel.diagonals * sizeof *diagonals);
  for (int32_t row = tile->first_row, next; row < tile->first_row + tile->panel.rows; row = next) {
    next = end_of_run(csr, row + 1, tile->first_row + tile->panel.rows, 1);
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++)
      mark_rows(&diagonals[number_of(&set, csr->column[k] - row)], row - tile->first_row, next - tile->first_row);
  }
  for (int d = 0; d < set.count; d++) diagonals[d].offset = set.found[d];
  qsort(diagonals, tile->panel.diagonals, sizeof *diagonals, by_offset);
}
