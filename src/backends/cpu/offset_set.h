/* A small hash set that numbers a panel's distinct offsets from the diagonal. */
#pragma once
#include "core/tile.h"

enum { SLOT_BITS = 9, SLOTS = 1 << SLOT_BITS, NO_OFFSET = INT32_MIN };

typedef struct {
  int32_t offset[SLOTS];
  uint8_t number[SLOTS]; /* in the order found */
  int32_t found[MOST_DIAGONALS + 1];
  int     count;
} OffsetSet;

static inline void clear_offsets(OffsetSet *set)
{
  for (int slot = 0; slot < SLOTS; slot++) set->offset[slot] = NO_OFFSET;
  set->count = 0;
}

/* Adds the offset if it is new. The caller stops at MOST_DIAGONALS. */
static inline int number_of(OffsetSet *set, int32_t offset)
{
  uint32_t slot = (uint32_t)offset * 2654435761u >> (32 - SLOT_BITS);
  while (set->offset[slot] != offset) {
    if (set->offset[slot] == NO_OFFSET) {
      set->offset[slot] = offset;
      set->found[set->count] = offset;
      set->number[slot] = (uint8_t)set->count++;
    } else slot = (slot + 1) % SLOTS;
  }
  return set->number[slot];
}
