/* Products of an AIJ matrix and a dense one. Each is brought to the form Y = op(A) X, where X and Y may be the transposes of
   PETSc's matrices.

   offer.c      MatProduct's phases               operand.c   X and Y, as the core needs them
   triple.c     PtAP and RARt                     turn.c      transposing them across the ranks
   multiply.c   the blocks' products              halo.c      the rows of X or Y that other ranks own
   sample.c     SDDMM */
#pragma once
#include "../esslaimpl.h"
#include <petscsf.h>

/* A ghost is a row that this rank's off-diagonal block refers to. Its owner has a slot for it. Both are kept row-major and sorted by
   the other side's rank, so each message is one piece of memory. */
typedef struct {
  /* The off-diagonal block's columns. Whenever any rank's ghosts change, PETSc replaces them on all ranks, but may keep the block. */
  PetscLayout  numbering;
  PetscSF      star; /* from slots to ghosts, one to one */
  PetscInt     ghosts, slots, owned_rows;
  PetscInt    *slot_row;
  PetscSFNode *sources; /* the star's graph */

  /* The matrix that picks each slot's row. It moves rows on either device, and its transpose adds them up in a fixed order. */
  EsslaMatrix *selection;
  Buffer       selection_arrays;

  Buffer       ghost_memory, slot_memory;
  EsslaDense   ghost_rows, slot_rows;
  MPI_Datatype row_type; /* during an exchange */
} Halo;

typedef enum { INPUT, OUTPUT } Role;

typedef struct {
  Buffer turned, staged, requests;
} OperandBuffers;

struct MatESSLADenseWork {
  Halo           halo;
  OperandBuffers buffers[2];
};

/* X or Y. It lives in `matrix`, or in its transpose. */
typedef struct {
  Mat         matrix;
  PetscBool   transposed;
  Role        role;
  PetscLayout rows; /* how the sparse matrix divides X's or Y's rows between the ranks */

  /* While it is open */
  OperandBuffers *buffers;
  EsslaDense      dense; /* this rank's rows, on the sparse matrix's device */
  EsslaDense      host;  /* the same, if they are staged */
  PetscBool       turned, staged;
  EsslaDevice     array_device;
  PetscScalar    *array;
} DenseOperand;

static inline PetscInt OperandColumns(const DenseOperand *operand)
{
  return operand->transposed ? operand->matrix->rmap->N : operand->matrix->cmap->N;
}

static inline EsslaDense RowMajor(void *values, PetscInt rows, PetscInt columns)
{
  return (EsslaDense){values, rows, columns, columns, ESSLA_ROW_MAJOR};
}

static inline EsslaDense ColumnMajor(void *values, PetscInt rows, PetscInt columns, PetscInt stride)
{
  return (EsslaDense){values, rows, columns, stride, ESSLA_COLUMN_MAJOR};
}

static inline size_t DenseBytes(const EsslaDense *dense)
{
  return (size_t)dense->rows * (size_t)dense->columns * sizeof(PetscScalar);
}

/* offer.c */
PetscErrorCode MatESSLASetUpDenseResult(Mat C, PetscLayout rows, PetscLayout columns, MatType type, VecType vectors);

/* triple.c */
PetscErrorCode MatProductSymbolic_ESSLA_DenseTriple(Mat C);

/* multiply.c */
PetscErrorCode MatESSLAOpenOperands(Mat A, DenseOperand *const operands[2], Mat_ESSLA *blocks[2], Halo **halo);
PetscErrorCode MatESSLAMultiplyDense(Mat A, EsslaOperation operation, DenseOperand *x, DenseOperand *y);

/* operand.c */
PetscErrorCode OperandCheckFit(const DenseOperand *operand);
PetscErrorCode OperandReserve(DenseOperand *operand, EsslaDevice device, OperandBuffers *buffers);
PetscErrorCode OperandOpen(DenseOperand *operand);
PetscErrorCode OperandClose(DenseOperand *operand);

/* turn.c */
PetscErrorCode OperandTurn(const DenseOperand *operand);

/* halo.c */
PetscBool      HaloFits(const Halo *halo, Mat off_diagonal);
PetscErrorCode HaloCreate(Halo *halo, Mat A);
PetscErrorCode HaloReserve(Halo *halo, const Mat_ESSLA *diagonal, PetscInt columns);
PetscErrorCode HaloBegin(Halo *halo, EsslaOperation operation);
PetscErrorCode HaloEnd(Halo *halo, EsslaOperation operation);
PetscErrorCode HaloFree(Halo *halo);
