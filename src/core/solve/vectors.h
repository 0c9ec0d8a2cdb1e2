/* What every solver asks of a device besides products. All pointers lead into the backend's memory, and nothing here allocates or
   waits for the device. Sums are made in fp64, in a fixed order. */
#pragma once
#include "core/spmm/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  MOST_COLUMNS   = 32,  /* that a solver takes together */
  REDUCTION_ROOM = 1024 /* doubles of scratch that a reduction needs for each column */
};

/* y = gain d x + keep y, which also converts between types and layouts. With keep = 0, y is not read. x may be y. */
typedef struct {
  int64_t         rows;
  int32_t         columns;
  Dense           x, y;
  EsslaScalarType x_scalar, y_scalar;
  double          gain, keep;
  const double   *column_gains; /* a further factor for each column, or NULL */
  const void     *d;            /* one column of y's type, or NULL for ones */
} Blend;

struct VectorBackend {
  EsslaStatus (*zero)(const Execution *run, void *memory, size_t bytes);
  EsslaStatus (*blend)(const Execution *run, const Blend *blend);
  /* to[k] = from[row[k]], for rows of `bytes`, a multiple of 4. */
  EsslaStatus (*gather)(const Execution *run, int32_t count, const int32_t *row, size_t bytes, const void *from, void *to);
  /* Of two single columns. */
  EsslaStatus (*dot)(const Execution *run, EsslaScalarType scalar, int64_t rows, const void *x, const void *y, double *scratch,
                     double *dot);
  /* The largest finite magnitude, or 0. */
  EsslaStatus (*largest)(const Execution *run, int64_t count, const double *values, double *largest);
};

SHARED_RULE Dense row_major(const void *values, int32_t columns)
{
  const Dense dense = {(void *)values, columns, 1};
  return dense;
}

/* The largest finite magnitude among the matrix's values, or 0. It is kept until they change. */
EsslaStatus essla_largest_value(EsslaMatrix *matrix, double *largest);

#ifdef __cplusplus
}
#endif
