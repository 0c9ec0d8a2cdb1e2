/* ESSLA's performance model: what it predicts for each way to form a product, and the constants that it predicts from.

   Every choice follows from counts and those constants, and never from a clock. The constants hold for the whole process. Change them
   only while no other thread is inside ESSLA; packed copies that exist already stay as they are. */
#ifndef ESSLA_MODEL_H
#define ESSLA_MODEL_H

#include <essla_product.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ESSLA_MOST_CANDIDATES 16

typedef struct {
  const char *name;
  int         applies;             /* 0 if no part of the matrix can take this form. The times then mean nothing */
  double      seconds;             /* of one product, once it is prepared */
  double      preparation_seconds; /* of packing, or of all that a first sparse product takes beyond a later one */
} EsslaCandidate;

/* Each kind of product has its own list of candidates. The last is "mixed", in which each tile or stage takes the cheapest form. */
typedef struct {
  int            count;
  int            chosen; /* the one that the present settings lead to, given enough products */
  EsslaCandidate candidates[ESSLA_MOST_CANDIDATES];
} EsslaForecast;

/* Of y = op(A) x, with fp64 values. To learn its codings each candidate is packed for a moment, so this takes as long as some tens of
   products. The matrix stays as it is. */
ESSLA_API EsslaStatus essla_matrix_forecast(EsslaMatrix *matrix, EsslaOperation operation, EsslaForecast *forecast);

/* Likewise of Y = op(A) X, for operands like these, whose values it does not read. */
ESSLA_API EsslaStatus essla_matrix_forecast_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y,
                                                  EsslaForecast *forecast);

/* Of a sparse product, from a sample of its rows. A triple product's intermediate gets a symbolic phase. The product stays as it is. */
ESSLA_API EsslaStatus essla_product_forecast(const EsslaProduct *product, EsslaForecast *forecast);

/* `done` rises from 0 to 1. */
typedef void EsslaProgress(void *context, double done);

/* Times products of generated matrices on the device, for at most about `seconds`, and fits its constants to them. 40 are enough.
   One kind of matrix is timed however few they are. `progress` may be NULL. */
ESSLA_API EsslaStatus essla_profile_calibrate(EsslaDevice device, double seconds, EsslaProgress *progress, void *context);

/* Writes the constants of each device that has been calibrated, loaded or set, as text. A failure leaves an older file whole. */
ESSLA_API EsslaStatus essla_profile_save(const char *path);

/* Takes the constants from a file, or with NULL the built-in ones. A damaged file, or another machine's, is refused and changes nothing. */
ESSLA_API EsslaStatus essla_profile_load(const char *path);

/* One constant, by its name in a profile. It must be positive. */
ESSLA_API EsslaStatus essla_profile_set(EsslaDevice device, const char *name, double value);
ESSLA_API EsslaStatus essla_profile_get(EsslaDevice device, const char *name, double *value);

typedef enum { ESSLA_COLOUR_BY_FORM = 0, ESSLA_COLOUR_BY_PRECISION = 1 } EsslaColouring;

/* Draws an fp64 matrix as SVG, coloured by how a packed copy holds its entries. The picture has a bounded size, whatever the matrix's.
   The title is UTF-8 text. The matrix stays as it is. `output` is as for essla_matrix_describe(). */
ESSLA_API EsslaStatus essla_matrix_draw(EsslaMatrix *matrix, EsslaColouring colouring, const char *title, FILE *output);

#ifdef __cplusplus
}
#endif
#endif
