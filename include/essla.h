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

/* 2^-24, the unit roundoff of fp32. */
#define ESSLA_DEFAULT_TOLERANCE (1.0 / 16777216)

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

/* What a matrix's values and all its dense operands hold. */
typedef enum {
  ESSLA_SCALAR_FLOAT64    = 0,
  ESSLA_SCALAR_FLOAT32    = 1,
  ESSLA_SCALAR_BFLOAT16   = 2, /* for the GPU; summed in fp32 */
  ESSLA_SCALAR_COMPLEX128 = 3  /* two doubles, for the CPU; never packed, and without SDDMM or forecasts */
} EsslaScalarType;

/* Only the two functions that multiply take the third, which shares the second's counts. For real values the two are the same. */
typedef enum { ESSLA_NORMAL = 0, ESSLA_TRANSPOSE = 1, ESSLA_CONJUGATE_TRANSPOSE = 2 } EsslaOperation;

typedef enum { ESSLA_ROW_MAJOR = 0, ESSLA_COLUMN_MAJOR = 1 } EsslaLayout;

/* A dense matrix on the sparse one's device, in its scalar type. Its transpose has the sizes and the layout swapped. */
typedef struct {
  void       *values;
  int64_t     rows, columns;
  int64_t     stride; /* the leading dimension: scalars from one row to the next if row-major, else from one column to the next */
  EsslaLayout layout;
} EsslaDense;

typedef enum { ESSLA_OVERWRITE = 0, ESSLA_ADD = 1 } EsslaUpdate;

/* Whether products with a dense matrix take similar rows together. AUTO waits until enough products are expected, and
   keeps the new order only if it reads less. */
typedef enum { ESSLA_REORDER_AUTO = 0, ESSLA_REORDER_ALWAYS = 1, ESSLA_REORDER_NEVER = 2 } EsslaReorder;

/* When to make the packed copy. AUTO waits until the count of products suggests that it will repay itself. */
typedef enum { ESSLA_PACK_AUTO = 0, ESSLA_PACK_ALWAYS = 1, ESSLA_PACK_NEVER = 2 } EsslaPack;

/* How products with vectors and dense matrices round an fp64 matrix's values. Vectors and sums stay in fp64. Any but EXACT packs at the
   first product, so that all products see one matrix. Under ESSLA_PACK_NEVER they are all exact. */
typedef enum {
  ESSLA_PRECISION_EXACT     = 0,
  ESSLA_PRECISION_ADAPTIVE  = 1, /* each in the narrowest format that the tolerance allows, or not at all */
  ESSLA_PRECISION_SINGLE    = 2, /* all in fp32, after scaling by a power of two */
  ESSLA_PRECISION_MAGNITUDE = 3  /* MpSpMV's rule: those inside (-1, 1) in fp32 */
} EsslaPrecision;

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
  ESSLA_COUNT_PACKED_BYTES      = 5,
  /* Those named SPMM are of products with a dense matrix. */
  ESSLA_COUNT_SPMM_PACKED_PRODUCTS   = 6,
  ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS = 7,
  ESSLA_COUNT_SPMM_ANALYSES          = 8,
  ESSLA_COUNT_SPMM_LOADS             = 9,
  ESSLA_COUNT_SPMM_PACKED_BYTES      = 10, /* beyond the packed copy that it shares with vector products */
  ESSLA_COUNT_SPMM_WORKSPACE_BYTES   = 11, /* one workspace serves both operations */
  ESSLA_COUNT_SPMM_PANEL_ROWS        = 12, /* 0 while there is no packed copy */
  ESSLA_COUNT_SPMM_PASS_COLUMNS      = 13, /* of the latest product; 0 if it took its few columns as vectors */
  ESSLA_COUNT_SPMM_REORDERED_ROWS    = 14,
  /* The entries that each kind of kernel takes; 0 while there is no packed copy. */
  ESSLA_COUNT_SPMM_DIAGONAL_ENTRIES = 15,
  ESSLA_COUNT_SPMM_BLOCK_ENTRIES    = 16,
  ESSLA_COUNT_SPMM_DENSE_ENTRIES    = 17,
  ESSLA_COUNT_SPMM_HEAVY_ENTRIES    = 18,
  ESSLA_COUNT_SPMM_LIGHT_ENTRIES    = 19,
  /* The entries that the precision's rule gives each format, for either operation. All are fp64 until a product has rounded them. */
  ESSLA_COUNT_FP64_ENTRIES    = 20,
  ESSLA_COUNT_FP32_ENTRIES    = 21,
  ESSLA_COUNT_FP16_ENTRIES    = 22,
  ESSLA_COUNT_DROPPED_ENTRIES = 23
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

/* y = op(A) x + z. z may be NULL for zero, or y itself. y may overlap neither x nor the matrix's arrays.
   On a GPU the product is queued on the matrix's stream. In fp32 and bfloat16 it counts as one with a dense matrix. */
ESSLA_API EsslaStatus essla_matrix_multiply(EsslaMatrix *matrix, EsslaOperation operation, const void *x, const void *z, void *y);

/* Packs now, however few products there have been, so that the next one only multiplies. Honours ESSLA_PACK_NEVER. */
ESSLA_API EsslaStatus essla_matrix_prepare(EsslaMatrix *matrix, EsslaOperation operation);

/* Y = op(A) X, or Y += op(A) X. X and Y may differ in layout, and may not overlap. After a refused call Y is as it was.
   For dense times sparse, Y = X A, pass ESSLA_TRANSPOSE with the transposes of X and Y.
   The matrix keeps a workspace, no larger than X and Y together, which only a call that needs more allocates. */
ESSLA_API EsslaStatus essla_matrix_multiply_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, EsslaUpdate update,
                                                  const EsslaDense *y);

/* Packs and reorders now, as if for any number of products with operands like these, whose values it does not read.
   Honours ESSLA_PACK_NEVER and ESSLA_REORDER_NEVER. */
ESSLA_API EsslaStatus essla_matrix_prepare_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y);

/* SDDMM: for the k-th entry, at (i, j), values[k] = the dot product of left's row i and right's row j. The matrix's own values
   are not read. For Y = A X, the gradient of A's values is this with the gradient of Y on the left and X on the right. */
ESSLA_API EsslaStatus essla_matrix_sample_product(EsslaMatrix *matrix, const EsslaDense *left, const EsslaDense *right, void *values);

/* Settings. The defaults need no tuning, and any may change between products. */
ESSLA_API EsslaStatus essla_matrix_set_pack(EsslaMatrix *matrix, EsslaPack pack);
ESSLA_API EsslaStatus essla_matrix_get_pack(const EsslaMatrix *matrix, EsslaPack *pack);

/* The most CPU threads to use. 0, the default, follows OpenMP. */
ESSLA_API EsslaStatus essla_matrix_set_threads(EsslaMatrix *matrix, int threads);
ESSLA_API EsslaStatus essla_matrix_get_threads(const EsslaMatrix *matrix, int *threads);

/* ESSLA_ERROR_UNSUPPORTED if this CPU lacks the instructions. */
ESSLA_API EsslaStatus essla_matrix_set_isa(EsslaMatrix *matrix, EsslaIsa isa);
ESSLA_API EsslaStatus essla_matrix_get_isa(const EsslaMatrix *matrix, EsslaIsa *isa);

/* Forces a form on every tile that can take it. The other tiles are sliced or balanced.
   With a dense operand, sliced asks for heavy tiles, dense for dense ones, and balanced for light rows. */
ESSLA_API EsslaStatus essla_matrix_set_kernel(EsslaMatrix *matrix, EsslaKernel kernel);
ESSLA_API EsslaStatus essla_matrix_get_kernel(const EsslaMatrix *matrix, EsslaKernel *kernel);

/* ESSLA_ERROR_UNSUPPORTED for any but EXACT, unless the values are fp64. */
ESSLA_API EsslaStatus essla_matrix_set_precision(EsslaMatrix *matrix, EsslaPrecision precision);
ESSLA_API EsslaStatus essla_matrix_get_precision(const EsslaMatrix *matrix, EsslaPrecision *precision);

/* Of ESSLA_PRECISION_ADAPTIVE, from 0 to below 1. No entry changes by more than the tolerance times the largest magnitude in its row,
   nor by more than that times the largest in its column. */
ESSLA_API EsslaStatus essla_matrix_set_tolerance(EsslaMatrix *matrix, double tolerance);
ESSLA_API EsslaStatus essla_matrix_get_tolerance(const EsslaMatrix *matrix, double *tolerance);

ESSLA_API EsslaStatus essla_matrix_set_reorder(EsslaMatrix *matrix, EsslaReorder reorder);
ESSLA_API EsslaStatus essla_matrix_get_reorder(const EsslaMatrix *matrix, EsslaReorder *reorder);

/* How many products with a dense matrix each pattern will serve. With 0, the default, as many again are expected as there
   have been. */
ESSLA_API EsslaStatus essla_matrix_set_expected_products(EsslaMatrix *matrix, int64_t products);
ESSLA_API EsslaStatus essla_matrix_get_expected_products(const EsslaMatrix *matrix, int64_t *products);

/* The tiling of products with a dense matrix: the rows that share a piece of X, and the columns of X in one pass. Each is a power
   of two, or 0, the default, to choose it from the matrix's signature. The device takes the nearest that it has. */
ESSLA_API EsslaStatus essla_matrix_set_panel_rows(EsslaMatrix *matrix, int rows);
ESSLA_API EsslaStatus essla_matrix_get_panel_rows(const EsslaMatrix *matrix, int *rows);
ESSLA_API EsslaStatus essla_matrix_set_pass_columns(EsslaMatrix *matrix, int columns);
ESSLA_API EsslaStatus essla_matrix_get_pass_columns(const EsslaMatrix *matrix, int *columns);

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

/* Writes, for people, which kernels run and why. It flushes `output`, and fails if the text could not be written. */
ESSLA_API EsslaStatus essla_matrix_describe(const EsslaMatrix *matrix, FILE *output);

#ifdef __cplusplus
}
#endif
#endif
