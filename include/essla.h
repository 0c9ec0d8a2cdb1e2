/* ESSLA's core interface: fast products with a CSR matrix that the caller owns. It needs no PETSc.

   Every function that can fail returns a status, and essla_last_error() then names the cause. A failed call leaves
   the matrix usable. One thread at a time may use a matrix. Enumerations only ever gain values. */
#ifndef ESSLA_H
#define ESSLA_H

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ESSLA_API __attribute__((visibility("default")))

#define ESSLA_VERSION "0.1.0"

typedef enum {
  ESSLA_OK                = 0,
  ESSLA_ERROR_ARGUMENT    = 1,
  ESSLA_ERROR_MEMORY      = 2,
  ESSLA_ERROR_UNSUPPORTED = 3, /* this build or this machine lacks what was asked for */
  ESSLA_ERROR_DEVICE      = 4,
  ESSLA_ERROR_VERIFY      = 5 /* ESSLA_CHECK_RESULTS found a difference */
} EsslaStatus;

/* Where a matrix's arrays and vectors live, and where its kernels run. */
typedef enum { ESSLA_DEVICE_CPU = 0, ESSLA_DEVICE_CUDA = 1 } EsslaDevice;

typedef enum { ESSLA_INDEX_INT32 = 0 } EsslaIndexType;

typedef enum { ESSLA_SCALAR_FLOAT64 = 0 } EsslaScalarType;

typedef enum { ESSLA_NORMAL = 0, ESSLA_TRANSPOSE = 1 } EsslaOperation;

/* When to make the packed copy. AUTO waits until the count of products suggests that it will repay itself. */
typedef enum { ESSLA_PACK_AUTO = 0, ESSLA_PACK_ALWAYS = 1, ESSLA_PACK_NEVER = 2 } EsslaPack;

/* The CPU's instruction set. AUTO is the widest that the machine has. */
typedef enum { ESSLA_ISA_AUTO = 0, ESSLA_ISA_BASELINE = 1, ESSLA_ISA_AVX2 = 2, ESSLA_ISA_AVX512 = 3 } EsslaIsa;

/* A tile's form, and with it its microkernel. */
typedef enum {
  ESSLA_KERNEL_AUTO     = 0,
  ESSLA_KERNEL_DIAGONAL = 1,
  ESSLA_KERNEL_BLOCK    = 2,
  ESSLA_KERNEL_SLICED   = 3,
  ESSLA_KERNEL_BALANCED = 4,
  ESSLA_KERNEL_DENSE    = 5
} EsslaKernel;

typedef enum {
  ESSLA_CHECK_NONE    = 0,
  ESSLA_CHECK_PATTERN = 1, /* the default: refuse a malformed pattern */
  ESSLA_CHECK_RESULTS = 2  /* also compare each packed copy and each result with the CSR arrays; slow */
} EsslaCheck;

typedef enum {
  ESSLA_COUNT_PACKED_PRODUCTS   = 0,
  ESSLA_COUNT_IN_PLACE_PRODUCTS = 1,
  ESSLA_COUNT_ANALYSES          = 2,
  ESSLA_COUNT_LOADS             = 3,
  ESSLA_COUNT_CSR_BYTES         = 4, /* of the caller's arrays, or of the transposed ones that ESSLA made */
  ESSLA_COUNT_PACKED_BYTES      = 5
} EsslaCount;

typedef struct EsslaMatrix EsslaMatrix;

/* The cause of this thread's latest failure. */
ESSLA_API const char *essla_last_error(void);

/* ESSLA_OK if matrices can be made on the device. */
ESSLA_API EsslaStatus essla_device_available(EsslaDevice device);

/* Makes a 0 x 0 matrix. The tags say what its arrays and vectors will hold. */
ESSLA_API EsslaStatus essla_matrix_create(EsslaDevice device, EsslaIndexType index, EsslaScalarType scalar, EsslaMatrix **matrix);

/* Accepts NULL. */
ESSLA_API void essla_matrix_destroy(EsslaMatrix *matrix);

/* Borrows zero-based CSR arrays, which must outlive their use. Call it again when the pattern changes.
   A row's columns may be unsorted or repeated; repeated entries add up. */
ESSLA_API EsslaStatus essla_matrix_set_csr(EsslaMatrix *matrix, int64_t rows, int64_t columns, const void *row_start,
                                           const void *column_index, const void *values);

/* Borrows new values for the same pattern. Call it after writing to the old array too: without it, only a write that
   changes most values is noticed, and a GPU's products stay slow until the call. */
ESSLA_API EsslaStatus essla_matrix_set_values(EsslaMatrix *matrix, const void *values);

/* y = op(A) x + z. z may be NULL for zero, or y itself. x may not overlap y.
   On a GPU the product is queued on the matrix's stream. */
ESSLA_API EsslaStatus essla_matrix_multiply(EsslaMatrix *matrix, EsslaOperation operation, const void *x, const void *z, void *y);

/* Packs now, however few products there have been, so that the next one only multiplies. Honours ESSLA_PACK_NEVER. */
ESSLA_API EsslaStatus essla_matrix_prepare(EsslaMatrix *matrix, EsslaOperation operation);

/* Settings. The defaults need no tuning, and any may change between products. */
ESSLA_API EsslaStatus essla_matrix_set_pack(EsslaMatrix *matrix, EsslaPack pack);
ESSLA_API EsslaStatus essla_matrix_get_pack(const EsslaMatrix *matrix, EsslaPack *pack);

/* The most CPU threads to use. 0, the default, follows OpenMP. */
ESSLA_API EsslaStatus essla_matrix_set_threads(EsslaMatrix *matrix, int threads);
ESSLA_API EsslaStatus essla_matrix_get_threads(const EsslaMatrix *matrix, int *threads);

/* ESSLA_ERROR_UNSUPPORTED if this CPU lacks the instructions. */
ESSLA_API EsslaStatus essla_matrix_set_isa(EsslaMatrix *matrix, EsslaIsa isa);
ESSLA_API EsslaStatus essla_matrix_get_isa(const EsslaMatrix *matrix, EsslaIsa *isa);

/* Forces a form on every tile that can take it. The other tiles are sliced or balanced. */
ESSLA_API EsslaStatus essla_matrix_set_kernel(EsslaMatrix *matrix, EsslaKernel kernel);
ESSLA_API EsslaStatus essla_matrix_get_kernel(const EsslaMatrix *matrix, EsslaKernel *kernel);

ESSLA_API EsslaStatus essla_matrix_set_check(EsslaMatrix *matrix, EsslaCheck check);
ESSLA_API EsslaStatus essla_matrix_get_check(const EsslaMatrix *matrix, EsslaCheck *check);

/* A cudaStream_t; NULL, the default, is CUDA's default stream. The CPU ignores it.
   Before changing streams, make the new one wait for the matrix's work on the old one. */
ESSLA_API EsslaStatus essla_matrix_set_stream(EsslaMatrix *matrix, void *stream);
ESSLA_API EsslaStatus essla_matrix_get_stream(const EsslaMatrix *matrix, void **stream);

/* Each operation has its own counts and its own packed copy. */
ESSLA_API EsslaStatus essla_matrix_get_count(const EsslaMatrix *matrix, EsslaOperation operation, EsslaCount which, int64_t *count);

/* The packed copy's tiles of one form; 0 while there is no packed copy. */
ESSLA_API EsslaStatus essla_matrix_count_tiles(const EsslaMatrix *matrix, EsslaOperation operation, EsslaKernel kernel, int64_t *tiles);

/* Writes, for people, which kernels run and why. */
ESSLA_API EsslaStatus essla_matrix_describe(const EsslaMatrix *matrix, FILE *output);

#ifdef __cplusplus
}
#endif
#endif
