/* The contenders in a matrix-vector product. A peer stays out of the layouts and problems that it has no form for. */
#ifndef BENCH_PEERS_PEERS_H
#define BENCH_PEERS_PEERS_H

#include "../race.h"

/* Passes the contender to one of those below. */
ContenderSetUp ProductSetUp;

ContenderSetUp ESSLASetUp, MKLSetUp, CuSparseSetUp;

/* Converts the arena's matrix to a PETSc type, and keeps it as the contender's data. */
PetscErrorCode MatTypeSetUp(Contender *contender, MatType type);

/* CUDA loads a kernel at its first launch. Packing small matrices first keeps that out of the figures. */
PetscErrorCode ESSLAWarmUpGpu(void);

/* Gives an empty version if the build has no MKL. */
PetscErrorCode MKLLoad(char *version, size_t room);

#endif
