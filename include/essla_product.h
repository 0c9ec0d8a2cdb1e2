/* Sparse times sparse, in ESSLA's core interface. The operands are all fp64 or all complex, on one device. No transpose here conjugates.

   A product has a symbolic phase, which finds the result's pattern, and a numeric one, which may be repeated. Each row of the
   result is sorted and has no repeated column. Entries that cancel stay in it. Every run gives the same bits.
   A product takes its threads, instruction set, check and stream from its first operand. */
#ifndef ESSLA_PRODUCT_H
#define ESSLA_PRODUCT_H

#include <essla.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  ESSLA_PRODUCT_AB   = 0,
  ESSLA_PRODUCT_ATB  = 1,
  ESSLA_PRODUCT_ABT  = 2,
  ESSLA_PRODUCT_PTAP = 3, /* B' A B */
  ESSLA_PRODUCT_RART = 4, /* B A B' */
  ESSLA_PRODUCT_ABC  = 5
} EsslaProductType;

/* How the CPU adds up a row of the result. AUTO chooses for each row. The GPU ignores it. */
typedef enum {
  ESSLA_ACCUMULATOR_AUTO  = 0,
  ESSLA_ACCUMULATOR_MERGE = 1,
  ESSLA_ACCUMULATOR_HASH  = 2,
  ESSLA_ACCUMULATOR_DENSE = 3
} EsslaAccumulator;

/* The storage that the CPU's numeric phase works on. Any but CSR is a copy of the factors, whose values each phase renews. The operands
   and the result stay in CSR. AUTO takes the one that the model expects to be fastest. The GPU and complex products ignore it. */
typedef enum { ESSLA_FORMAT_AUTO = 0, ESSLA_FORMAT_CSR = 1, ESSLA_FORMAT_COO = 2, ESSLA_FORMAT_ELL = 3, ESSLA_FORMAT_CSC = 4 } EsslaFormat;

/* Those of a triple product add up its two multiplications, unless they are of the result. */
typedef enum {
  ESSLA_PRODUCT_COUNT_ROWS            = 0,
  ESSLA_PRODUCT_COUNT_COLUMNS         = 1,
  ESSLA_PRODUCT_COUNT_ENTRIES         = 2, /* of the result; this and the next are 0 before the symbolic phase */
  ESSLA_PRODUCT_COUNT_MULTIPLICATIONS = 3, /* of two scalars, in one numeric phase */
  ESSLA_PRODUCT_COUNT_ANALYSES        = 4,
  ESSLA_PRODUCT_COUNT_COMPUTATIONS    = 5,
  ESSLA_PRODUCT_COUNT_PEAK_BYTES      = 6 /* the most that it has held on its device, the result included */
} EsslaProductCount;

typedef struct EsslaProduct EsslaProduct;

/* Estimates the entries of A B from a fixed sample of rows, in a small part of the product's time. It is exact for small matrices.
   `multiplications`, which is always exact, may be NULL. */
ESSLA_API EsslaStatus essla_predict_product_size(EsslaMatrix *a, EsslaMatrix *b, int64_t *entries, int64_t *multiplications);

/* Borrows the operands until the last phase that it runs. `c` is NULL except for ESSLA_PRODUCT_ABC. */
ESSLA_API EsslaStatus essla_product_create(EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaMatrix *c, EsslaProduct **product);

/* Accepts NULL. It does not touch the operands. */
ESSLA_API void essla_product_destroy(EsslaProduct *product);

/* The symbolic phase. It reads no values. A result with more entries than the index type can count is refused, with
   ESSLA_ERROR_UNSUPPORTED, before it is allocated. */
ESSLA_API EsslaStatus essla_product_analyse(EsslaProduct *product);

/* The numeric phase, from the operands' current values, into `values` or, if that is NULL, into the product's own array.
   With NULL it also runs the symbolic phase, if there has been none or an operand has been given a new pattern since.
   The result may not overlap an operand, so it must be copied before it becomes one of this product's. */
ESSLA_API EsslaStatus essla_product_compute(EsslaProduct *product, void *values);

/* The result's zero-based CSR arrays, which the product owns until its next symbolic phase. Asking for `values` makes the product's
   own array if there is none yet. Any pointer may be NULL. */
ESSLA_API EsslaStatus essla_product_get_csr(EsslaProduct *product, const void **row_start, const void **column_index, void **values);

/* The most memory to use beyond the result, transposed operands and a triple product's intermediate. Rows are taken in chunks
   that fit. 0, the default, allows what is free. This setting and the next two take effect at the next symbolic phase. */
ESSLA_API EsslaStatus essla_product_set_workspace_limit(EsslaProduct *product, int64_t bytes);
ESSLA_API EsslaStatus essla_product_get_workspace_limit(const EsslaProduct *product, int64_t *bytes);

ESSLA_API EsslaStatus essla_product_set_accumulator(EsslaProduct *product, EsslaAccumulator accumulator);
ESSLA_API EsslaStatus essla_product_get_accumulator(const EsslaProduct *product, EsslaAccumulator *accumulator);

/* A forced format's copies come on top of the workspace limit. The symbolic phase refuses ELL, with ESSLA_ERROR_UNSUPPORTED, if it would
   pad the factors to more than four times their entries. */
ESSLA_API EsslaStatus essla_product_set_format(EsslaProduct *product, EsslaFormat format);
ESSLA_API EsslaStatus essla_product_get_format(const EsslaProduct *product, EsslaFormat *format);

ESSLA_API EsslaStatus essla_product_get_count(const EsslaProduct *product, EsslaProductCount which, int64_t *count);

/* Writes, for people, the predicted and true sizes, and which kernels take how many rows. `output` is as for essla_matrix_describe(). */
ESSLA_API EsslaStatus essla_product_describe(const EsslaProduct *product, FILE *output);

#ifdef __cplusplus
}
#endif
#endif
