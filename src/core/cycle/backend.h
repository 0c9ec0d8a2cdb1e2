/* What the multigrid cycle asks of a device besides fused products. All pointers lead into the backend's memory, and nothing here
   allocates or waits for the device. */
#pragma once
#include "core/multigrid/rules.h"
#include "core/solve/vectors.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  ROW_COUPLED,
  ROW_ALONE, /* its only nonzero is on the diagonal */
  ROW_VOID   /* its diagonal is zero, or rounding error. The cycle leaves its unknown at zero */
} RowKind;

/* Each is a maximum over the rows, and so over threads and ranks. The faults count rows from the end, so the first wins and 0 is none. */
typedef enum {
  LARGEST_DIAGONAL,
  LARGEST_INVERSE, /* of a diagonal entry */
  RADIUS_BOUND,    /* Gershgorin's, on the eigenvalues of D^-1 A */
  FIRST_NOT_FINITE,
  FIRST_ZERO_DIAGONAL, /* in a row with other nonzeros */
  FIRST_EMPTY,
  ROW_FACTS
} RowFact;

/* One rank's rows of a level, as the smoother sees them. */
typedef struct {
  int32_t         rows;
  int64_t         rows_to_end; /* from the rank's first row to the last rank's last */
  double         *diagonal;
  uint8_t        *kinds;
  EsslaScalarType scalar;
  double          weight;
  void           *d; /* 1 / (weight diagonal), and 0 in a void row */
} SmootherRows;

/* x = gain M b for some rows of a small dense M. b and x are row-major. */
typedef struct {
  int32_t         rows, size, columns;
  Dense           matrix; /* in fp64, `rows` by `size` */
  double          gain;
  EsslaScalarType scalar;
  const void     *b;
  void           *x;
} DenseProduct;

struct CycleBackend {
  /* Sets the diagonal and the kinds. Without ghosts, `remote` is all zeros. */
  EsslaStatus (*survey)(const Execution *run, const Csr *local, const Csr *remote, const SmootherRows *rows, double *facts);
  /* Sets d. A row whose diagonal is no larger than its floor becomes void first; `floors` may be NULL. */
  EsslaStatus (*invert)(const Execution *run, const SmootherRows *rows, const double *floors);

  /* For Lanczos's method, whose inner product divides by |d|. orthogonalise() takes `shift` v from u, and gives (u, v) and (u, u).
     It needs the scratch of two reductions. */
  EsslaStatus (*start)(const Execution *run, const SmootherRows *rows, void *v);
  EsslaStatus (*orthogonalise)(const Execution *run, const SmootherRows *rows, double shift, const void *v, void *u, double *scratch,
                               double *sums);

  /* Writes ones in the rows of one component of each node, and zeros in the others. */
  EsslaStatus (*mark_component)(const Execution *run, int32_t rows, int32_t block, int32_t component, Dense column);
  /* For each column, the power of two that brings its size near 1, and the inverse. */
  EsslaStatus (*find_gains)(const Execution *run, int32_t columns, const double *sizes, double *gains, double *inverses);
  EsslaStatus (*multiply_dense)(const Execution *run, const DenseProduct *product);
};

/* `total` is the sum of the row's magnitudes. */
SHARED_RULE void note_row(const SmootherRows *rows, int32_t row, double diagonal, double total, double *facts)
{
  const double size = fabs(diagonal), rows_left = (double)(rows->rows_to_end - row);
  rows->diagonal[row] = diagonal;
  rows->kinds[row]    = size == 0 ? ROW_VOID : total > size ? ROW_COUPLED : ROW_ALONE;
  if (!isfinite(total)) facts[FIRST_NOT_FINITE] = LARGER(facts[FIRST_NOT_FINITE], rows_left);
  else if (total == 0) facts[FIRST_EMPTY] = LARGER(facts[FIRST_EMPTY], rows_left);
  else if (size == 0) facts[FIRST_ZERO_DIAGONAL] = LARGER(facts[FIRST_ZERO_DIAGONAL], rows_left);
  else {
    const double inverse    = 1 / size;
    facts[LARGEST_DIAGONAL] = LARGER(facts[LARGEST_DIAGONAL], size);
    facts[LARGEST_INVERSE]  = LARGER(facts[LARGEST_INVERSE], inverse);
    facts[RADIUS_BOUND]     = LARGER(facts[RADIUS_BOUND], total * inverse);
  }
}

SHARED_RULE double load_real(EsslaScalarType scalar, const void *values, int64_t place)
{
  return scalar == ESSLA_SCALAR_FLOAT32 ? ((const float *)values)[place] : ((const double *)values)[place];
}

SHARED_RULE void store_real(EsslaScalarType scalar, void *values, int64_t place, double value)
{
  if (scalar == ESSLA_SCALAR_FLOAT32) ((float *)values)[place] = (float)value;
  else ((double *)values)[place] = value;
}

/* A void row gets a large diagonal, so that aggregation passes it by. */
SHARED_RULE void invert_row(const SmootherRows *rows, const double *floors, int32_t row)
{
  if (floors && fabs(rows->diagonal[row]) <= fabs(floors[row])) rows->kinds[row] = ROW_VOID;
  const bool is_void = rows->kinds[row] == ROW_VOID;
  if (is_void) rows->diagonal[row] = 1 / rows->weight;
  store_real(rows->scalar, rows->d, row, is_void ? 0 : 1 / (rows->weight * rows->diagonal[row]));
}

/* Random signs and sizes, with every row on the same scale. A row that stands alone stays zero through all steps, so that the column
   which MatZeroRows() leaves behind cannot make the matrix look far from symmetric. */
SHARED_RULE void start_row(const SmootherRows *rows, void *v, int32_t row)
{
  const float random = (float)(int32_t)root_priority((int32_t)(rows->rows_to_end - row)) * 0x1p-31f;
  store_real(rows->scalar, v, row, rows->kinds[row] == ROW_COUPLED ? random * sqrt(fabs(load_real(rows->scalar, rows->d, row))) : 0);
}

SHARED_RULE void orthogonalise_row(double d, double shift, double v, double *u, double *sums)
{
  *u -= shift * v;
  const double weighted = d != 0 ? *u / fabs(d) : 0;
  sums[0] += weighted * v;
  sums[1] += weighted * *u;
}

/* Every `step`th term of one entry of x, before the gain. */
SHARED_RULE double dense_terms(const DenseProduct *job, int64_t output, int first, int step)
{
  const double *row    = (const double *)job->matrix.values + output / job->columns * job->matrix.row_stride;
  const int64_t column = output % job->columns;
  double        sum    = 0;
  for (int64_t k = first; k < job->size; k += step)
    sum += row[k * job->matrix.column_stride] * load_real(job->scalar, job->b, k * job->columns + column);
  return sum;
}

SHARED_RULE void find_gain(double size, double *gain, double *inverse)
{
  const int exponent = size > 0 && isfinite(size) ? LARGER(ilogb(size), -1022) : 0;
  *gain              = ldexp(1.0, -exponent);
  *inverse           = ldexp(1.0, exponent);
}

#ifdef __cplusplus
}
#endif
