/* The halo of a distributed operator. Rows travel as plain bytes, so one exchange serves every type and column count. */
#pragma once
#include "operator.h"

/* The ranks on one side of the exchange, by rising number, and their rows, which lie end to end in that order. */
typedef struct {
  PetscMPIInt count, *ranks;
  PetscInt   *start;
  void       *rows, *on_host; /* the same memory on the CPU */
} Neighbours;

enum { OWNERS, READERS, SIDES };

struct Ghosts {
  PetscMPIInt  tag;
  Neighbours   sides[SIDES];                          /* those who own this rank's ghosts, and those who read its columns */
  int32_t     *read_columns, *read_columns_on_device; /* for each of the readers' rows, the rank's column */
  size_t       room;                                  /* bytes for each row */
  MPI_Request *requests;
};

PetscErrorCode GhostsCreate(const Place *place, PetscLayout columns, PetscInt count, const PetscInt ghost_columns[], Ghosts **ghosts);
PetscErrorCode GhostsDestroy(const Place *place, Ghosts **ghosts);
PetscErrorCode GhostsReserve(const Place *place, Ghosts *ghosts, size_t bytes);
/* Copies the readers' rows out of an array with `bytes` for each of the rank's columns. */
PetscErrorCode GhostsGather(const Place *place, Ghosts *ghosts, size_t bytes, const void *owned);
/* Sends one side's rows to those ranks. After the end, the other side's rows hold what came. A beginning that fails has still sent
   them, and needs its end. */
PetscErrorCode GhostsSendBegin(const Place *place, Ghosts *ghosts, int side, size_t bytes);
PetscErrorCode GhostsSendEnd(const Place *place, Ghosts *ghosts, int side, size_t bytes);
PetscErrorCode GhostsSend(const Place *place, Ghosts *ghosts, int side, size_t bytes);
/* The matrix of ones that adds the readers' rows to the rank's columns, in rank order. Its arrays are one allocation, at `value`. */
PetscErrorCode GhostsMakeCollector(const Place *place, const Ghosts *ghosts, PetscInt columns, Csr *collector);

static inline PetscInt RowsOf(const Neighbours *side)
{
  return side->start[side->count];
}
