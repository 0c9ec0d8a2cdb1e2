#include "backends/cpu/spgemm/kernels/common.h"

const SpgemmKernels ISA_NAME(spgemm_kernels) = {
    .mark_row   = ISA_NAME(mark_row),
    .list_row   = ISA_NAME(list_row),
    .shift_row  = ISA_NAME(shift_row),
    .sum_rows   = ISA_NAME(sum_rows),
    .sum_groups = ISA_NAME(sum_groups),
};
