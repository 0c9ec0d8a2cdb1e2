/* The benchmark's matrices. They need no PETSc, and a seed gives the same bits on any number of threads.

   A function that returns `const char *` gives NULL on success. Otherwise it gives the cause, and leaves its output empty. */
#ifndef BENCH_FAMILIES_H
#define BENCH_FAMILIES_H

#include <stdbool.h>
#include <stdint.h>

/* Zero-based, with each row's columns ascending. The arrays come from malloc(). */
typedef struct {
  int32_t  rows, columns;
  int32_t *row_start, *column_index;
  double  *values;
} Csr;

/* The geometric mean that a matrix counts in. */
typedef enum { GROUP_PDE, GROUP_IRREGULAR, GROUP_REAL, GROUP_NONE } Group;

typedef struct {
  int64_t     nonzeros; /* the family gives the nearest size that it has */
  uint64_t    seed;
  const char *folder; /* holds meshes/gridap_solid.msh.gz; may be NULL unless the family needs it */
} FamilyRequest;

typedef const char *FamilyGenerator(const FamilyRequest *request, Csr *matrix);

/* Gives an elastic body's nodes, three coordinates each, from malloc(). */
typedef const char *FamilyLocator(const FamilyRequest *request, double **coordinates);

typedef struct {
  const char      *name;
  FamilyGenerator *generate;
  Group            group;
  int              block_size;
  bool             needs_folder;
  FamilyLocator   *locate;    /* or NULL */
  bool             free_body; /* its rigid motions are its null space */
} Family;

enum { FAMILY_COUNT = 8 };
extern const Family families[FAMILY_COUNT];

/* Only multigrid is raced on it. */
extern const Family ex56_family;

/* NULL if there is no such family. */
const Family *family_find(const char *name);

const char *family_generate(const char *name, const FamilyRequest *request, Csr *matrix);

/* Repeats a matrix down the diagonal, each copy scaled by its own factor, to at least the requested nonzeros. */
const char *family_repeat(const Csr *block, const FamilyRequest *request, Csr *matrix);

/* A prolongator by smoothed aggregation, for a square matrix. */
const char *family_prolongator(const Csr *matrix, int block_size, Csr *prolongator);

/* This alone leaves a row's columns unsorted. */
const char *csr_multiply(const Csr *A, const Csr *B, Csr *product);

const char *csr_transpose(const Csr *A, Csr *transpose);

/* Of the product A B. The entries are -1 if memory ran out. */
int64_t csr_multiplications(const Csr *A, const Csr *B);
int64_t csr_product_entries(const Csr *A, const Csr *B);

/* Bit for bit. */
bool csr_is_symmetric(const Csr *matrix);

void csr_free(Csr *matrix);

static inline int32_t csr_nonzeros(const Csr *matrix)
{
  return matrix->row_start[matrix->rows];
}

#endif
