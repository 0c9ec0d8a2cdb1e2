#include "backends/cpu/spgemm/kernels/common.h"

const SpgemmKernels ISA_NAME(spgemm_kernels) = {
    .find_in_bitmap = ISA_NAME(find_in_bitmap),
    .peel_row       = ISA_NAME(peel_row),
    .shift_row      = ISA_NAME(shift_row),
    .sum_rows       = ISA_NAME(sum_rows),
    .sum_groups     = ISA_NAME(sum_groups),
    .sum_coo        = ISA_NAME(sum_coo),
    .sum_ell        = ISA_NAME(sum_ell),
    .matched_length = MATCHED_LENGTH,
};
