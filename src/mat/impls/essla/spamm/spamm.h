/* Approximate products. Each rank cuts its rows of both operands into tiles, and the result's tiles become its rows again.

   product.c   the product, and MatProduct's phases     parallel.c   the steps of a product on several ranks
   sparse.c    from and to AIJ matrices                 sharing.c    which rank computes which rows
   dense.c     from and to dense ones                   shipping.c   patches and tiles that pass between ranks
   goal.c      the options and settings */
#pragma once
#include "../esslaimpl.h"
#include "core/spamm/spamm.h"

/* sparse.c and dense.c. The tiles get `lead` rows of zeros above the rank's own. */
PetscErrorCode TiledFromSparse(Mat A, PetscInt lead, EsslaTiled *tiled);
PetscErrorCode TiledFromDense(Mat A, PetscInt lead, EsslaTiled *tiled);
PetscErrorCode TiledToSparse(const EsslaTiled *tiled, Mat C);
PetscErrorCode TiledToDense(const EsslaTiled *tiled, Mat C);
PetscErrorCode SpammSetUpSparse(MatProductType type, Mat A, Mat B, Mat C);
PetscErrorCode SpammSetUpDense(Mat A, Mat B, Mat C);
PetscErrorCode SpammMultiplyDense(EsslaSpamm *spamm, Mat A, Mat B, Goal goal, Mat C, EsslaSpammReport *report);
EsslaDevice    SpammDeviceOf(Mat A);

/* parallel.c */
PetscErrorCode SpammMultiplyParallel(Mat A, Mat B, const EsslaTiled *left, const EsslaTiled *right, Goal goal, EsslaTiled *result,
                                     EsslaSpammReport *report);

/* sharing.c */
PetscErrorCode SpammShareRows(PetscInt rows, const PetscReal work[], PetscMPIInt ranks, PetscMPIInt worker[], double *imbalance);

/* verify.c */
PetscErrorCode SpammVerify(Mat A, Mat B, Mat C, PetscReal bound);
