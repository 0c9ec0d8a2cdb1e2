/* From one level to the next: the prolongator and the Galerkin product. Everything is collective, and stays on the level's device. */
#pragma once
#include "ksp/operator/operator.h"

/* What a level's smooth errors look like. */
typedef struct {
  PetscInt block, modes;
  double  *values; /* row-major, on the device */
} Modes;

typedef struct {
  PetscReal threshold;     /* of a strong connection */
  PetscInt  rows_per_rank; /* a level with fewer is gathered onto fewer ranks */
  PetscInt  coarsest_rows; /* a level this small is gathered onto one */
  PetscBool smooths_again; /* new values renew the prolongator too, and not only the coarse level */
} Coarsening;

typedef enum { PHASE_AGGREGATE, PHASE_PROLONGATOR, PHASE_GALERKIN, TRANSFER_PHASES } TransferPhase;

typedef struct TransferWork TransferWork;

typedef struct {
  Operator      *prolongator, *coarse;     /* both NULL if no rank found an aggregate */
  Modes          coarse_modes;             /* the transfer owns them */
  PetscLogDouble seconds[TRANSFER_PHASES]; /* of the latest set-up */
  TransferWork  *work;
} Transfer;

/* `diagonal` is the fine level's, on the device and without zeros, and `radius` estimates the largest eigenvalue of D^-1 A.
   A coarse row of a mode that its aggregate has no room for is all zeros, and so is its column. */
PetscErrorCode TransferCreate(Operator *fine, const double *diagonal, double radius, const Modes *modes, const Coarsening *rules,
                              Transfer *transfer);
/* For new values in the same operator, with the same pattern: only the numeric work. */
PetscErrorCode TransferUpdate(Operator *fine, const double *diagonal, double radius, Transfer *transfer);
/* Accepts one that is all zeros, or that a failed TransferCreate() left. */
PetscErrorCode TransferDestroy(Transfer *transfer);
