/* A problem laid out for one layout: the matrix as plain AIJ, and the operands that all its contenders share. */
#ifndef BENCH_ARENA_H
#define BENCH_ARENA_H

#include "dense.h"
#include "machine.h"
#include "problem.h"
#include "reference.h"

typedef struct {
  const Machine   *machine;
  const Problem   *problem;
  const Reference *reference; /* filled on rank 0 only */
  Operation        operation;
  Layout           layout;
  MPI_Comm         comm;
  Csr              own; /* this rank's rows, with global column indices; `columns` counts those that it owns */
  Mat              aij;
  Vec              x, z, y;     /* z only for OPERATION_ADD; x and y probe a sparse product, and a dense one has none */
  Vec              coordinates; /* of an elastic body */
  /* The rest are for products of two matrices. */
  Dense dense;
  Mat   prolongator;
  Csr   resident, resident_prolongator; /* on the layout's device, with values of the operation's scalar type */
} Arena;

/* These are collective on the layout's ranks. */

/* Fills in the rest, given the members up to `layout`. */
PetscErrorCode ArenaSetUp(Arena *arena);
PetscErrorCode ArenaDestroy(Arena *arena);

#define PetscCallCore(call) PetscCheck(!(call), PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", essla_last_error())

/* A matrix of ESSLA's core interface, which borrows arrays on the layout's device. */
PetscErrorCode ArenaCreateCoreMatrix(const Arena *arena, const Csr *resident, EsslaMatrix **matrix);

/* Fills the output with NaN. */
PetscErrorCode ArenaSpoil(const Arena *arena);

/* If y is wrong, says how on rank 0. A rounded product also gives its error there, over what is allowed. */
PetscErrorCode ArenaCheck(const Arena *arena, char cause[CAUSE_LENGTH], double *error);

/* The same for a sparse product, as a Mat or as arrays on the layout's device. Any rank may say how. */
PetscErrorCode ArenaCheckMat(const Arena *arena, Mat C, char cause[CAUSE_LENGTH]);
PetscErrorCode ArenaCheckCsr(const Arena *arena, const void *row_start, const void *column_index, const void *values,
                             char cause[CAUSE_LENGTH]);

#endif
