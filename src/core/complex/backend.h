/* What the core asks of a device for complex matrices. They are never packed. Sparse products go through the usual table. */
#pragma once
#include "core/spmm/backend.h"

struct ComplexBackend {
  /* Y = A X, or with the conjugate of A. The matrix may be a transposed pattern. */
  void (*multiply)(const Execution *run, const Csr *csr, bool conjugate, const DenseOperands *operands);
  /* The same by the matrix's transpose, on one thread. */
  void (*scatter)(const Execution *run, const Csr *csr, bool conjugate, const DenseOperands *operands);
};

/* multiply.c */
EsslaStatus essla_multiply_complex(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool is_vector);
void        essla_describe_complex(const EsslaMatrix *matrix, FILE *output);
