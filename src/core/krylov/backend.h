/* What the Krylov methods ask of a device: passes over vectors, and the scalar steps between them. All pointers lead into the
   backend's memory, and nothing here allocates or waits for the device. Sums are made in a fixed order.

   Vectors are row-major with no gaps. `factors` and `sums` are rows of doubles, each with a number for every column. */
#pragma once
#include "core/krylov/progress.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  LARGEST_FUSED_BLOCK = 8, /* of point-block Jacobi: so many rows of MOST_COLUMNS have a thread each in a GPU's block */
  SPARE_COLUMNS       = 16 /* in the scratch, so that a CPU's widest vector can start at any column */
};

/* What all passes of a solve have in common. */
typedef struct {
  EsslaScalarType scalar;
  int64_t         rows;
  int32_t         columns;
  int64_t         stride; /* in entries, from one vector of a list to the next */
  const int32_t  *halted; /* or NULL. While it is set, passes and steps do nothing */
  double         *scratch;
} Sweep;

/* For passes that make so many sums, or take so many factors. */
SHARED_RULE size_t sweep_scratch_bytes(int32_t columns, int64_t sums)
{
  return (size_t)sums * (size_t)(columns + SPARE_COLUMNS) * REDUCTION_ROOM * sizeof(double);
}

enum { SUM_YY, SUM_YZ, SUM_ZU, COMBINATION_SUMS };

/* y = factors[0] x + factors[1] terms[0] + ... + factors[count] terms[count - 1], and z = D y. Only x may be y. */
typedef struct {
  void         *y;
  const double *factors; /* or NULL, and y is only read */
  const void   *x, *terms;
  int32_t       count;
  const void   *d;     /* or NULL for the identity. d[j rows + i] is in row i and the j-th column of that row's block */
  int32_t       block; /* above 1, z must be kept */
  void         *z;     /* or NULL if it is not kept */
  bool          z_is_given;
  const void   *u;    /* or NULL for zeros */
  double       *sums; /* or NULL */
} Combination;

/* CG's e = e + factors[0] p, and then p = d z + factors[1] p. */
typedef struct {
  void         *e, *p;
  const void   *z, *d; /* d is one column, or NULL for ones */
  const double *factors;
} Turn;

/* sums[i] = x . basis[i] */
typedef struct {
  const void *x, *basis;
  int32_t     count;
  double     *sums;
} Projection;

struct KrylovBackend {
  int longest_batch; /* of iterations that are queued before the host looks at them */
  EsslaStatus (*combine)(const Execution *run, const Sweep *sweep, const Combination *job);
  EsslaStatus (*turn)(const Execution *run, const Sweep *sweep, const Turn *job);
  EsslaStatus (*project)(const Execution *run, const Sweep *sweep, const Projection *job);
  EsslaStatus (*step)(const Execution *run, const Sweep *sweep, const Step *step);
};

#ifdef __cplusplus
}
#endif
