/* How a solver that already holds plain arrays uses PCESSLA, without converting them. */
#pragma once
#include "ksp/operator/operator.h"
#include <petscpc.h>

/* Whether the PC is a PCESSLA that was set up without failure, and cycles on these rows, on this device and in this type. It is collective,
   and also brings the PC up to date, so call it at the start of each solve. */
PetscErrorCode PCESSLACyclesOn(PC pc, PetscLayout rows, EsslaDevice device, EsslaScalarType scalar, PetscBool *cycles);

/* One cycle for (weight A) z = r, from zero. r and z are row-major with at most MOST_COLUMNS columns, and r is near unit size.
   Only the first cycle with a new count of columns allocates. */
PetscErrorCode PCESSLACycle(PC pc, double weight, PetscInt columns, const void *r, void *z);
