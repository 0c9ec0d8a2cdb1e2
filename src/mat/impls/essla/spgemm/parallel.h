/* The factors of a parallel step's terms, by the names that parallel.c gives them. */
#pragma once
#include "spgemm.h"

/* An operand's two blocks as one matrix. */
typedef struct {
  Local        local;
  Sum          sum;
  Piece        pieces[PARTS];
  PetscScalar *values; /* NULL if the diagonal block itself serves */
} Joined;

struct Parallel {
  Joined  a, b;
  Columns q_columns;

  Placement    asked; /* the entries of B that ranks fetch */
  PetscScalar *packed;
  Shipment     fetched;
  Local        q, h;

  Shipment arrivals[MOST_TERMS];
};

/* The rows of Q, ghosts first, and the rows of H. */
typedef struct {
  PetscBool whole;
  PetscInt *wanted, ghosts, own;
  PetscInt *boundary; /* the local rows in which Ao has entries */
} Halo;

/* factors.c */
PetscErrorCode JoinInOrder(Pool *pool, const SparseOperand *operand, PetscLayout layout, Columns *columns, Joined *joined);
PetscErrorCode FetchRows(Step *step, Mat B, Halo *halo);
