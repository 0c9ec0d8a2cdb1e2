/* What the core asks of a device. */
#pragma once
#include "core/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How to run. Each backend reads the part that concerns it. */
typedef struct {
  int      threads;
  EsslaIsa isa;
  void    *stream;
} Execution;

enum { MACHINE_NAME_ROOM = 128 };

typedef struct SpmmBackend      SpmmBackend;
typedef struct SpgemmBackend    SpgemmBackend;
typedef struct FusedBackend     FusedBackend;
typedef struct VectorBackend    VectorBackend;
typedef struct KrylovBackend    KrylovBackend;
typedef struct PrecisionBackend PrecisionBackend;
typedef struct MultigridBackend MultigridBackend;
typedef struct CycleBackend     CycleBackend;
typedef struct SpammBackend     SpammBackend;
typedef struct ComplexBackend   ComplexBackend;

typedef struct {
  const SpmmBackend      *spmm;
  const SpgemmBackend    *spgemm;
  const PrecisionBackend *precision;
  const FusedBackend     *fused;
  const VectorBackend    *vectors;
  const KrylovBackend    *krylov;
  const MultigridBackend *multigrid;
  const CycleBackend     *cycle;
  const SpammBackend     *spamm;
  const ComplexBackend   *complex_values; /* or NULL */

  EsslaDevice device;
  TileRules (*tile_rules)(const Execution *run);
  int (*threads_for)(const Execution *run, int64_t work); /* in entries of a vector product. A GPU counts as one */
  void (*name_machine)(char name[MACHINE_NAME_ROOM]);
  void (*describe)(const Execution *run, FILE *output);

  /* Memory. `pointer` is the address of any pointer. A copy goes either way, and has finished on return. */
  EsslaStatus (*allocate)(size_t bytes, void *pointer);
  void (*release)(void *memory);
  EsslaStatus (*copy)(const Execution *run, void *to, const void *from, size_t bytes);

  /* Sets `row` to the first malformed one, or to the row count. */
  EsslaStatus (*find_invalid_row)(const Execution *run, const Csr *csr, int32_t *row);
  /* Fills the transpose's arrays. Each of its rows lists its entries in their original order. */
  EsslaStatus (*transpose)(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source);

  /* Analyse. `signature` is on the host. pack_pattern finds the panels in place, and adds the segments. */
  EsslaStatus (*survey)(const Execution *run, const Csr *csr, const TileRules *rules, Shape *signature);
  EsslaStatus (*pack_pattern)(const Execution *run, const Csr *csr, Plan *plan);
  void (*release_schedule)(void *schedule);

  /* Load. values_moved compares the watched values; it is NULL where `apply` does that itself. */
  EsslaStatus (*load)(const Execution *run, const Csr *csr, Plan *plan);
  bool (*values_moved)(const Csr *csr, const Plan *plan);

  /* Apply. Without a transposed kernel, apply_in_place is given the transposed pattern. */
  EsslaStatus (*apply)(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors);
  EsslaStatus (*apply_in_place)(const Execution *run, const Csr *csr, Vectors vectors);
  EsslaStatus (*apply_transposed_in_place)(const Execution *run, const Csr *csr, Vectors vectors);
} Backend;

/* Even an empty copy returns only when the device has finished. */
static inline EsslaStatus wait_for_backend(const Backend *backend, const Execution *run)
{
  return backend->copy(run, NULL, NULL, 0);
}

EsslaStatus essla_find_backend(EsslaDevice device, const Backend **backend);
EsslaStatus essla_cpu_backend(const Backend **backend);
EsslaStatus essla_cuda_backend(const Backend **backend);

extern const SpmmBackend      essla_cpu_spmm, essla_cuda_spmm;
extern const SpgemmBackend    essla_cpu_spgemm, essla_cuda_spgemm;
extern const PrecisionBackend essla_cpu_precision, essla_cuda_precision;
extern const FusedBackend     essla_cpu_fused, essla_cuda_fused;
extern const VectorBackend    essla_cpu_vectors, essla_cuda_vectors;
extern const KrylovBackend    essla_cpu_krylov, essla_cuda_krylov;
extern const MultigridBackend essla_cpu_multigrid, essla_cuda_multigrid;
extern const CycleBackend     essla_cpu_cycle, essla_cuda_cycle;
extern const SpammBackend     essla_cpu_spamm, essla_cuda_spamm;
extern const ComplexBackend   essla_cpu_complex;

bool essla_cpu_has(EsslaIsa isa);

#ifdef __cplusplus
}
#endif
