/* A matrix to race on. Only rank 0 holds its arrays. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "result.h"

#include <petscmat.h>

typedef struct {
  char     name[NAME_LENGTH];
  char     skipped[CAUSE_LENGTH]; /* why there is no matrix, or empty */
  Group    group;
  int      block_size;
  bool     symmetric; /* bit for bit */
  Csr      matrix;
  int      dense_columns; /* for a product with a dense matrix */
  Csr      prolongator;   /* for a triple product */
  uint64_t seed;
  bool     elastic, free_body; /* an elastic body has coordinates, and a free one is singular */
  double  *coordinates;
} Problem;

/* None of these is collective. */

/* The folder may be empty. A family that needs it is then skipped. */
PetscErrorCode ProblemGenerate(const Family *family, int64_t nonzeros, uint64_t seed, const char *folder, Problem *problem);

/* Adds the coordinates to a generated problem, if its family has any. */
PetscErrorCode ProblemLocate(const Family *family, int64_t nonzeros, const char *folder, Problem *problem);

/* Copies a sequential AIJ matrix. */
PetscErrorCode ProblemFromMat(Mat A, const char *name, Group group, Problem *problem);

/* Replaces the matrix by scaled copies of it down the diagonal, unless it is large enough already. */
PetscErrorCode ProblemRepeat(int64_t nonzeros, uint64_t seed, Problem *problem);

/* From PETSc's indices to a Csr's: a copy to free(), or NULL. */
int32_t *IndicesCopy(PetscInt count, const PetscInt indices[]);

/* The other way. A PETSc with 64-bit indices gets a copy, which lasts as long as the PETSc object that borrows it under that name. */
PetscErrorCode IndicesLend(void *borrower, const char *name, PetscInt count, const int32_t indices[], PetscInt **lent);

/* A sequential AIJ matrix that borrows the arrays. */
PetscErrorCode CsrCreateMat(const Csr *matrix, int block_size, Mat *A);
PetscErrorCode ProblemCreateMat(const Problem *problem, Mat *A);

#endif
