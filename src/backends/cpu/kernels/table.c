#include "backends/cpu/kernels/vector.h"

const Kernels ISA_NAME(kernels) = {
    .lanes           = LANES,
    .diagonal        = ISA_NAME(multiply_diagonal),
    .sliced          = ISA_NAME(multiply_sliced),
    .balanced        = ISA_NAME(multiply_balanced),
    .dense           = ISA_NAME(multiply_dense),
    .rows            = ISA_NAME(multiply_rows),
    .rows_transposed = ISA_NAME(multiply_rows_transposed),
};
