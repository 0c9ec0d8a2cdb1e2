/* A distributed matrix as the solvers use it: fused products on plain arrays in fp32 or fp64, with halos of the same type.
   It borrows fp64 CSR arrays, and keeps its own packed copies, so the Mat that they came from stays exact. */
#pragma once
#include "core/solve/fused.h"
#include "core/solve/vectors.h"
#include "mat/impls/essla/esslaimpl.h"
#include <petscksp.h>

/* An operator's two blocks, and the matrix that adds up what other ranks send in a transposed product. */
enum { LOCAL, REMOTE, BLOCKS, COLLECTOR = BLOCKS, PARTS_OF_OPERATOR };

enum { SOLVER_SCALARS = ESSLA_SCALAR_FLOAT32 + 1 };

/* Where and how a solver runs. */
typedef struct {
  MPI_Comm       comm;
  PetscMPIInt    ranks;
  EsslaDevice    device;
  const Backend *backend;
  Execution      run;
  PetscInt64     settings[SETTINGS];
} Place;

typedef struct Ghosts Ghosts;

typedef struct {
  Place           place;
  PetscLayout     rows, columns;
  Csr             blocks[BLOCKS];                  /* the rank's own columns, and the ghosts'. Without ghosts the second is all zeros */
  const PetscInt *ghost_columns;                   /* global and rising, on the host */
  PetscInt64      pattern_version, values_version; /* each rises on all ranks together */

  EsslaMatrix *cores[SOLVER_SCALARS][PARTS_OF_OPERATOR]; /* by the vectors' type, made on demand */
  Ghosts      *ghosts;                                   /* NULL on one rank */
  Csr          collector;
  double       weight; /* 0 until it is known */
  PetscInt     users;

  /* A Mat's operator */
  PetscBool        kept_by_mat;
  MatESSLAArrays   seen[BLOCKS];
  void            *narrow_patterns[BLOCKS]; /* for 64-bit indices */
  PetscObjectState outer_state;
} Operator;

/* operator.c. All are collective but OperatorGetCore(). */

/* Borrows the blocks' arrays, and copies the ghosts' columns. */
PetscErrorCode OperatorCreate(const Place *place, PetscLayout rows, PetscLayout columns, const Csr blocks[BLOCKS],
                              const PetscInt ghost_columns[], Operator **A);
/* The same for an operator that exists. */
PetscErrorCode OperatorSetPattern(Operator *A, const Place *place, PetscLayout rows, PetscLayout columns, const Csr blocks[BLOCKS],
                                  const PetscInt ghost_columns[]);
PetscErrorCode OperatorValuesChanged(Operator *A);
/* Gives up one use. Accepts a pointer to NULL. */
PetscErrorCode OperatorRelease(Operator **A);
/* The matrix of a part, for vectors of this type; fp64 gives the exact one, for SpGEMM too. NULL for absent ghosts. */
PetscErrorCode OperatorGetCore(Operator *A, EsslaScalarType scalar, int part, EsslaMatrix **core);
/* The power of two that brings the largest magnitude on any rank into [1, 2), or 1. */
PetscErrorCode OperatorGetWeight(Operator *A, double *weight);

/* multiply.c */

/* Collective. Before products of this kind, and again after each change. With few expected products they run in place. */
PetscErrorCode OperatorPrepare(Operator *A, EsslaOperation operation, EsslaScalarType scalar, PetscInt columns, PetscInt expected_products);
/* product->dots needs room for twice the columns, and gets this rank's part. On one rank it only queues kernels, on
   A->place.run.stream. */
PetscErrorCode OperatorMultiply(Operator *A, EsslaOperation operation, const Fused *product);
/* Fetches, for each ghost, `bytes` from its owner's array, which has that many for each of the rank's columns. Both arrays are on the
   operator's device, and `bytes` is a multiple of 4. It allocates, so it is for set-up. */
PetscErrorCode OperatorFetchGhosts(Operator *A, size_t bytes, const void *owned, void *of_ghosts);

/* from_mat.c */

/* Whether it is AIJ or aijcusparse, with ESSLA's kernels or without. */
PetscBool MatHasOperator(Mat M);
/* Makes *A, which is NULL or an earlier result, the current operator of M. All solvers of one Mat share it, and its packed copies.
   Call it at the start of each solve or application: it is cheap while M is unchanged. *A may then be another operator, whose
   versions differ from all earlier ones. */
PetscErrorCode OperatorFollow(Mat M, Operator **A);

/* place.c */

EsslaDevice    DeviceOfVec(Vec vector);
PetscErrorCode DuplicateVecOnItsDevice(Vec vector, Vec *duplicate);
/* On that device, with the Mat's ranks and settings. */
PetscErrorCode PlaceOfMat(Mat M, EsslaDevice device, Place *place);
/* Takes the stream of PETSc's current device context. */
void PlaceFollowStream(Place *place);
/* `pointer` is the address of any pointer. Releasing clears it. */
PetscErrorCode PlaceAllocate(const Place *place, size_t bytes, void *pointer);
/* Collective. It succeeds on every rank, or on none. */
PetscErrorCode PlaceAllocateOnAll(const Place *place, size_t bytes, void *pointer);
void           PlaceRelease(const Place *place, void *pointer);
/* Adds doubles in the place's memory over the ranks. On one rank it does nothing, and does not wait. */
PetscErrorCode PlaceSum(const Place *place, int count, double *values);

/* open.c */

typedef enum { VEC_READ, VEC_WRITE, VEC_UPDATE } VecAccess;

/* A vector's local entries in a place's memory, copied there if the vector lives elsewhere. */
typedef struct {
  Vec       vector;
  VecAccess access;
  double   *values, *host_values;
} OpenVec;

/* The same for a dense matrix's local rows, column-major. */
typedef struct {
  Mat         matrix;
  VecAccess   access;
  EsslaDevice lender;
  PetscInt    stride;
  double     *values, *host_values;
} OpenDense;

PetscErrorCode PlaceOpenVec(const Place *place, Vec vector, VecAccess access, OpenVec *open);
PetscErrorCode PlaceCloseVec(const Place *place, OpenVec *open);
PetscErrorCode PlaceOpenDense(const Place *place, Mat matrix, VecAccess access, OpenDense *open);
PetscErrorCode PlaceCloseDense(const Place *place, OpenDense *open);
