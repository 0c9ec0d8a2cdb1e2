/* The core counts a rank's rows, columns and entries in 32 bits. A PETSc with 64-bit indices has its arrays copied at the boundary, and
   any other shares them. Global numbers never reach the core. */
#pragma once
#include "compat.h"
#include "core/csr.h"

#define INDICES_ARE_WIDE (sizeof(PetscInt) > sizeof(int32_t))

/* What a sequential matrix's arrays were when the core was last told of them. */
typedef struct {
  PetscObjectId      id;
  PetscObjectState   state, nonzerostate;
  PetscInt           rows, columns;
  const PetscInt    *row_start, *column;
  const PetscScalar *values;
} MatESSLAArrays;

/* The arrays as the core takes them, but for the count of entries. `copy` is NULL or memory to free(), which it replaces. */
PetscErrorCode MatESSLANarrowArrays(const MatESSLAArrays *arrays, void **copy, Csr *csr);

/* Both work in place too. */
void IndicesNarrow(size_t count, const PetscInt from[], int32_t to[]);
void IndicesWiden(size_t count, const int32_t from[], PetscInt to[]);
