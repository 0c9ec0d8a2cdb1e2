/* Hash tables with linear probing, at most half full. Their size follows the row's length, whatever its span and however many
   multiplications it has, so they take the rows that nothing else can. */
#include "backends/cpu/spgemm/spgemm.h"

enum { EMPTY = -1, FIRST_GUESS = 1024 /* columns; a longer row starts again in a larger table */ };

int64_t essla_hash_slots(int64_t length)
{
  return (int64_t)1 << class_of_row(2 * length - 1);
}

static int64_t first_slot(int32_t column, int64_t slots)
{
  return (int64_t)((uint64_t)((uint32_t)column * 2654435761u) * (uint64_t)slots >> 32);
}

/* Returns the count of distinct columns, which it also lists, or -1 if they would fill more than half of the table. */
static int64_t insert_lists(const Factors *factors, int32_t row, int32_t *table, int64_t slots, int32_t *columns)
{
  const Csr  *right = &factors->right;
  const Range lists = entries_in_row(&factors->left, row);
  int64_t     count = 0;
  memset(table, EMPTY, (size_t)slots * sizeof *table);
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (k > lists.begin && repeats_list(factors, k)) continue;
    const Range list = entries_in_row(right, factors->left.column[k]);
    for (int32_t j = list.begin; j < list.end; j++) {
      const int32_t column = right->column[j];
      int64_t       slot   = first_slot(column, slots);
      while (table[slot] != column && table[slot] != EMPTY) slot = (slot + 1) & (slots - 1);
      if (table[slot] == column) continue;
      if (2 * count == slots) return -1;
      columns[count++] = table[slot] = column;
    }
  }
  return count;
}

/* Leaves the unsorted columns at the start of the room. The table follows them, and is large enough to sort them in. */
EsslaStatus essla_hash_pattern(const Factors *factors, int32_t row, int64_t multiplications, Scratch *room, int32_t *length)
{
  int64_t count = -1;
  for (int64_t slots = essla_hash_slots(SMALLER(multiplications, FIRST_GUESS)); count < 0; slots *= 2) {
    TRY(essla_reserve(room, (slots / 2 + slots) * (int64_t)sizeof(int32_t)));
    int32_t *columns = room->memory;
    count            = insert_lists(factors, row, columns + slots / 2, slots, columns);
  }
  *length = (int32_t)count;

  return ESSLA_OK;
}

/* The table holds places in the row, whose values are the sums. */
void essla_hash_open(const Window *window, const Result *result, int32_t row)
{
  const int32_t *columns = result->column + result->row_start[row], length = result->row_start[row + 1] - result->row_start[row];
  const int64_t  slots = essla_hash_slots(length);
  int32_t       *table = memset(window->table_or_buffers, EMPTY, (size_t)slots * sizeof *table);
  memset(result->value + result->row_start[row], 0, (size_t)length * sizeof *result->value);
  for (int32_t place = 0; place < length; place++) {
    int64_t slot = first_slot(columns[place], slots);
    while (table[slot] != EMPTY) slot = (slot + 1) & (slots - 1);
    table[slot] = place;
  }
}

void essla_hash_add(const Window *window, const Result *result, int32_t row, Summands terms)
{
  const int32_t *table = window->table_or_buffers, *columns = result->column + result->row_start[row];
  const int64_t  slots = essla_hash_slots(result->row_start[row + 1] - result->row_start[row]);
  double        *sums  = result->value + result->row_start[row];
  for (int64_t j = 0; j < terms.count; j++) {
    int64_t slot = first_slot(terms.column[j], slots);
    while (table[slot] != EMPTY && columns[table[slot]] != terms.column[j]) slot = (slot + 1) & (slots - 1);
    if (table[slot] != EMPTY) sums[table[slot]] += terms.scale * terms.value[j];
  }
}
