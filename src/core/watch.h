/* A sample of values on the host, which shows writes to the caller's array that nobody announced. */
#pragma once
#include "core/coding.h"

enum { WATCHED_ON_HOST = 64 };

typedef struct {
  int32_t  count, place[WATCHED_ON_HOST];
  uint64_t bits[WATCHED_ON_HOST];
} Watch;

static inline uint64_t bits_at(const Csr *csr, int32_t place)
{
  if (csr->scalar == ESSLA_SCALAR_FLOAT64) return bits_of(csr->value[place]);
  uint32_t bits;
  memcpy(&bits, (const float *)csr->typed_value + place, sizeof bits);
  return bits;
}

static inline void start_watch(Watch *watch, const Csr *csr)
{
  watch->count = csr->entries > 0 ? WATCHED_ON_HOST : 0;
  for (int w = 0; w < watch->count; w++) {
    watch->place[w] = watched_entry(w, WATCHED_ON_HOST, csr->entries);
    watch->bits[w]  = bits_at(csr, watch->place[w]);
  }
}

static inline bool watch_sees_change(const Watch *watch, const Csr *csr)
{
  uint64_t differences = 0;
  for (int w = 0; w < watch->count; w++) differences |= watch->bits[w] ^ bits_at(csr, watch->place[w]);
  return differences != 0;
}
