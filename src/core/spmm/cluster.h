/* Finding similar rows. Scattered seed rows each grow a cluster: in every round a column takes the least label among its rows, and
   a row without one takes the least among its columns. Rows are then sorted by their seed's place, so clusters that were near in
   the old order stay near. A minimum does not depend on the order of its terms, so every run finds the same clusters. */
#pragma once
#include "core/csr.h"

enum {
  CLUSTER_ROWS   = 128, /* on average */
  CLUSTER_ROUNDS = 4    /* each reaches two steps further in a mesh */
};

/* The round in which the row was reached, a hash that breaks ties without favouring early seeds, and the seed's place. */
typedef uint64_t Label;

#define NO_LABEL UINT64_MAX

SHARED_RULE Label first_label(int32_t place)
{
  uint32_t hash = (uint32_t)place * 2654435761u;
  hash          = (hash ^ hash >> 15) * 2246822519u;
  hash ^= hash >> 13;
  return hash % CLUSTER_ROWS ? NO_LABEL : (Label)(hash >> 8) << 32 | (uint32_t)place;
}

SHARED_RULE Label label_from_column(Label least)
{
  return least == NO_LABEL ? NO_LABEL : least + ((Label)1 << 56);
}

/* What the rows are sorted by. One that no cluster reached stays where it was. */
SHARED_RULE int32_t cluster_key(Label label, int32_t place)
{
  return label == NO_LABEL ? place : (int32_t)(uint32_t)label;
}
