#include "backends/cpu/kernels/vector.h"

const Kernels REAL_NAME(kernels) = {
    .lanes           = LANES,
    .diagonal        = REAL_NAME(multiply_diagonal),
    .sliced          = REAL_NAME(multiply_sliced),
    .balanced        = REAL_NAME(multiply_balanced),
    .dense           = REAL_NAME(multiply_dense),
    .rows            = REAL_NAME(multiply_rows),
    .rows_transposed = REAL_NAME(multiply_rows_transposed),
};
