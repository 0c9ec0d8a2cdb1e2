/* The contenders. A peer stays out of the layouts and problems that it has no form for. */
#ifndef BENCH_PEERS_PEERS_H
#define BENCH_PEERS_PEERS_H

#include "../race.h"

/* Passes the contender to one of those below. */
ContenderSetUp ProductSetUp;

ContenderSetUp ESSLASetUp, MKLSetUp, CuSparseSetUp;

/* Converts the arena's matrix to a PETSc type, and keeps it as the contender's data. */
PetscErrorCode MatTypeSetUp(Contender *contender, MatType type);

/* The same for products with a dense matrix, and for the sweep of tilings. */
ContenderSetUp SpMMSetUp, CoreSpMMSetUp, MKLSpMMSetUp, CuSparseSpMMSetUp;

/* The same for sparse products. A first product is run once for each reset. */
ContenderSetUp SpGEMMSetUp, CoreSpGEMMSetUp, MKLSpGEMMSetUp, GraphBLASSetUp, CuSparseSpGEMMSetUp;

/* The same for iterative solves. */
ContenderSetUp SolverSetUp;

/* The layout of a contender's dense operands. */
EsslaLayout SpMMLayout(const Contender *contender);

/* One of the arena's matrices, `aij`, in the contender's PETSc type. On one rank it borrows the arrays, `whole`. */
PetscErrorCode OperandCreate(const Contender *contender, Mat aij, const Csr *whole, Mat *A);

/* Whether a layout suits PETSc's types, which have no threads, or the libraries, which have no ranks. */
static inline bool SuitsRanks(Layout layout)
{
  return layout == LAYOUT_CORE || layout == LAYOUT_RANKS;
}

static inline bool SuitsThreads(Layout layout)
{
  return layout == LAYOUT_CORE || layout == LAYOUT_THREADS;
}

/* Whether the peer is ESSLA through PETSc, or the type that a user of this layout has without it. */
static inline bool SuitsPetscType(Peer peer, Layout layout)
{
  return peer == PEER_ESSLA || (peer == PEER_AIJ && SuitsRanks(layout)) || (peer == PEER_AIJCUSPARSE && layout == LAYOUT_GPU);
}

/* CUDA loads a kernel at its first launch. Packing small matrices first keeps that out of the figures. */
PetscErrorCode ESSLAWarmUpGpu(void);

/* These give an empty version if the build lacks the library. */
PetscErrorCode MKLLoad(char *version, size_t room);
PetscErrorCode GraphBLASLoad(char *version, size_t room);

/* A member that holds the address of a library's symbol, under the same name. */
#define DECLARE_POINTER(name) __typeof__ (&(name))(name);

#endif
