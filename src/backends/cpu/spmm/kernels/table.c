#include "backends/cpu/spmm/kernels/reals.h"

/* Streamed writes are not ordered with others, so a thread waits for its own before another may read them. */
static void finish_streams(void)
{
#ifdef __AVX2__
  _mm_sfence();
#endif
}

const SpmmKernels TYPED_NAME(kernels) = {
    .light    = TYPED_NAME(light),
    .strided  = TYPED_NAME(strided),
    .heavy    = TYPED_NAME(heavy),
    .block    = TYPED_NAME(block),
    .diagonal = TYPED_NAME(diagonal),
#ifndef FP32
    .diagonal_by_columns = TYPED_NAME(diagonal_by_columns),
#endif
    .deliver        = TYPED_NAME(deliver),
    .repack         = TYPED_NAME(repack),
    .sample         = TYPED_NAME(sample),
    .finish_streams = finish_streams,
};
