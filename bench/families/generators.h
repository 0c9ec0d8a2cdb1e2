/* What the generators share. */
#ifndef BENCH_FAMILIES_GENERATORS_H
#define BENCH_FAMILIES_GENERATORS_H

#include "../families.h"

#define OUT_OF_MEMORY "out of memory"
#define TOO_LARGE     "the matrix is too large for 32-bit indices"

/* A matrix, described row by row. Both functions are called from many threads at once. */
typedef struct {
  int64_t     rows, columns;
  const void *context;
  /* The row's length, or a close upper bound. */
  int32_t (*room)(const void *context, int32_t row);
  /* Writes the row and returns its length. */
  int32_t (*write)(const void *context, int32_t row, int32_t *columns, double *values);
} RowSource;

const char *csr_build(const RowSource *source, Csr *matrix);

FamilyGenerator generate_lap7, generate_var27, generate_var27n, generate_fem3, generate_mesh, generate_tet, generate_rmat, generate_pruned,
    generate_ex56;
FamilyLocator locate_tet, locate_ex56;

#endif
