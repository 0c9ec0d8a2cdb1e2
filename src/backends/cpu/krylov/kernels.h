/* The passes of Krylov methods over one thread's rows. kernels/passes.c is compiled per instruction set and scalar type. */
#pragma once
#include "core/krylov/backend.h"

/* A thread's rows start at a multiple of this and of the block size, so at a whole vector. */
enum { ROW_GRAIN = SPARE_COLUMNS };

/* Factors and sums have `columns + SPARE_COLUMNS` numbers in a row here, which go round the columns. */
typedef struct {
  const Sweep *sweep;
  const void  *job;
  int64_t      begin, end; /* rows */
  const void  *factors;    /* in the vectors' type */
  double      *sums;       /* added to */
} PassPart;

typedef void PassKernel(const PassPart *part);

typedef enum { PASS_COMBINE, PASS_TURN, PASS_PROJECT, PASS_KINDS } PassKind;

typedef PassKernel *const PassKernels[PASS_KINDS];

extern PassKernels essla_passes_fp64_baseline, essla_passes_fp64_avx2, essla_passes_fp64_avx512;
extern PassKernels essla_passes_fp32_baseline, essla_passes_fp32_avx2, essla_passes_fp32_avx512;
