/* SpAMM: approximate products of matrices with decay, with a guaranteed error. It needs no PETSc.

   A matrix is cut into 32 x 32 tiles. The product of two tiles is skipped if the product of their norms is under a threshold.
   Every norm here is Frobenius's. Failures are reported as in essla.h, and leave every tiled matrix as it was. */
#ifndef ESSLA_SPAMM_H
#define ESSLA_SPAMM_H

#include <essla.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the value that comes with a product stands for. */
typedef enum {
  ESSLA_GOAL_THRESHOLD      = 0, /* 0 gives the exact product */
  ESSLA_GOAL_SHARE          = 1, /* the least share of a dense product's tile products to keep, from 0 to 1 */
  ESSLA_GOAL_ERROR          = 2, /* the most that the bound may be. If rounding alone exceeds it, nothing is skipped */
  ESSLA_GOAL_RELATIVE_ERROR = 3  /* the same, over the norm of the exact product */
} EsslaGoal;

typedef struct {
  double  bound;         /* on the norm of the error, rounding included. Infinite if an operand has a NaN or an Inf, or may overflow */
  double  threshold;     /* that was given or found */
  double  skipped;       /* the share of a dense product's tile products that the result does without */
  int64_t tile_products; /* that were computed; for a relative error, those of its trials too */
  int64_t fetched_tiles; /* from other ranks, by all ranks together */
  double  imbalance;     /* the busiest rank's tile products over the mean */
} EsslaSpammReport;

typedef struct {
  int64_t rows, columns, tiles, bytes;
  double  norm; /* infinite if there is a NaN or an Inf */
} EsslaTiledFacts;

/* A device, a scalar type, and the workspace of the tiled matrices that are made on it. One thread at a time may use them. */
typedef struct EsslaSpamm EsslaSpamm;

/* A matrix that stores only its nonzero tiles, with their norms. */
typedef struct EsslaTiled EsslaTiled;

/* bfloat16 is for the GPU, and is summed in fp32. Destroy its tiled matrices first. Both destructors accept NULL. */
ESSLA_API EsslaStatus essla_spamm_create(EsslaDevice device, EsslaScalarType scalar, EsslaSpamm **spamm);
ESSLA_API void        essla_spamm_destroy(EsslaSpamm *spamm);

/* C = A B. The three may have any layouts, and C may overlap neither operand. `report` may be NULL.
   On a GPU the last of the work is queued on the stream. */
ESSLA_API EsslaStatus essla_spamm_multiply_dense(EsslaSpamm *spamm, const EsslaDense *a, const EsslaDense *b, EsslaGoal goal, double value,
                                                 const EsslaDense *c, EsslaSpammReport *report);

/* Whether fp32 products on the GPU round their operands to tf32, for the tensor cores. Not by default. */
ESSLA_API EsslaStatus essla_spamm_set_tf32(EsslaSpamm *spamm, int use);
ESSLA_API EsslaStatus essla_spamm_get_tf32(const EsslaSpamm *spamm, int *use);

/* As for an EsslaMatrix. */
ESSLA_API EsslaStatus essla_spamm_set_threads(EsslaSpamm *spamm, int threads);
ESSLA_API EsslaStatus essla_spamm_get_threads(const EsslaSpamm *spamm, int *threads);
ESSLA_API EsslaStatus essla_spamm_set_isa(EsslaSpamm *spamm, EsslaIsa isa);
ESSLA_API EsslaStatus essla_spamm_get_isa(const EsslaSpamm *spamm, EsslaIsa *isa);
ESSLA_API EsslaStatus essla_spamm_set_stream(EsslaSpamm *spamm, void *stream);
ESSLA_API EsslaStatus essla_spamm_get_stream(const EsslaSpamm *spamm, void **stream);

/* Makes a 0 x 0 matrix. */
ESSLA_API EsslaStatus essla_tiled_create(EsslaSpamm *spamm, EsslaTiled **tiled);
ESSLA_API void        essla_tiled_destroy(EsslaTiled *tiled);

/* Copies the tiles whose norms exceed `drop`. `dropped`, unless it is NULL, gets the norm of all the others together. */
ESSLA_API EsslaStatus essla_tiled_set_dense(EsslaTiled *tiled, const EsslaDense *dense, double drop, double *dropped);
ESSLA_API EsslaStatus essla_tiled_get_dense(const EsslaTiled *tiled, const EsslaDense *dense);

/* Zero-based CSR arrays on the host, whatever the device. Columns may be unsorted; repeated entries add up. */
ESSLA_API EsslaStatus essla_tiled_set_csr(EsslaTiled *tiled, int64_t rows, int64_t columns, const int32_t *row_start, const int32_t *column,
                                          const void *values);

/* The entries that are not zero, by rising column, on the host. With `column` and `values` NULL it fills only `row_start`, whose last
   number is the room that they need. */
ESSLA_API EsslaStatus essla_tiled_get_csr(const EsslaTiled *tiled, int32_t *row_start, int32_t *column, void *values);

/* C = A B. C may be A or B. `report` may be NULL. */
ESSLA_API EsslaStatus essla_tiled_multiply(const EsslaTiled *a, const EsslaTiled *b, EsslaGoal goal, double value, EsslaTiled *c,
                                           EsslaSpammReport *report);

/* C = alpha A + beta B. C may be A or B. */
ESSLA_API EsslaStatus essla_tiled_add(double alpha, const EsslaTiled *a, double beta, const EsslaTiled *b, EsslaTiled *c);

/* Keeps the tiles whose norms exceed `drop`, so that a chain of products stays sparse. `dropped` is as above. */
ESSLA_API EsslaStatus essla_tiled_truncate(EsslaTiled *tiled, double drop, double *dropped);

ESSLA_API EsslaStatus essla_tiled_get_trace(const EsslaTiled *tiled, double *trace);
ESSLA_API EsslaStatus essla_tiled_get_facts(const EsslaTiled *tiled, EsslaTiledFacts *facts);

#ifdef __cplusplus
}
#endif
#endif
