/* What the CPU's files for dense operands share. */
#pragma once
#include "backends/cpu/spmm/kernels.h"

enum {
  BATCH_ENTRIES = 8192, /* the grain of the threads' shares; a longer row is a batch of its own, which threads may split */
  ROW_WORK      = 4,    /* writing a row of Y takes as long as this many entries */
  WIDEST_PASS   = 128,
  RING_GRAIN    = 16,    /* rows of X are repacked in whole squares of the widest vector */
  REPACKED_USES = 2,     /* the uses of each row of a column-major matrix that repay repacking it */
  FEWEST_LANES  = 4,     /* fewer columns are not worth a vector */
  STACK_SCRATCH = 16384, /* bytes that any thread's stack can spare */
  CACHE_SIZES   = 23     /* the powers of two up to the floats that the last cache holds */
};

/* The unit of work: a diagonal or block tile, a heavy panel, or some light rows. */
typedef struct {
  SpmmKind          kind;
  int32_t           first_row, rows;
  const int32_t    *row;   /* the list of them, or NULL if they are consecutive */
  int32_t           place; /* of the first in the order */
  int32_t           entries;
  int64_t           work_before;
  const HeavyPanel *heavy;
  /* The rows of X that must be repacked by now, and are still needed. Neither end ever falls from one batch to the next. */
  Range window;
} Batch;

typedef struct {
  Batch       *batches; /* and one after the last, for its work_before */
  int32_t      batch_count, panel_count;
  HeavyPanel **panels; /* NULL where a panel is light */
  /* The light rows by their place, if they are reordered or their values are scattered. Otherwise `pattern` is NULL. */
  int32_t  *pattern;
  Csr       light;
  ValueCopy copy;
  int64_t   ring_rows; /* a power of two that holds any window */
  int64_t   repacked_rows;
  double    staged_rows, heavy_runs; /* of all heavy panels */
  int       threads;                 /* the most that a product may use */
  char     *scratch;                 /* SCRATCH_BYTES for each */
  double    misses[CACHE_SIZES];     /* of a cache that holds 1, 2, 4, ... rows of X */
  Watch     watch;
} Layout;

/* How the kernels reach X. A column-major one is repacked into each thread's ring just before use, or whole before each pass. */
typedef enum { ACCESS_ROWS, ACCESS_STRIDED, ACCESS_RING, ACCESS_WHOLE } Access;

/* Some columns of a product. */
typedef struct {
  const SpmmKernels *kernels;
  const Csr         *csr;
  const SpmmPlan    *plan;
  int                columns, threads;
  Access             access;
  Dense              x;
  Input              input; /* for rings, the first thread's */
  Output             y;
  char              *carries; /* for each thread but the first, the sums of a row's piece that an earlier one began */
  char              *scratch; /* of each thread in turn, or NULL if there is only what the stack can spare */
  int64_t            scratch_bytes;
} Pass;

/* What one thread keeps from batch to batch. */
typedef struct {
  const Pass *pass;
  Input       input;
  int32_t     repacked_end;
  void       *scratch;
} Worker;

/* backend.c */
EsslaIsa           essla_cpu_spmm_isa(const Execution *run, EsslaScalarType scalar, int32_t columns);
const SpmmKernels *essla_cpu_spmm_kernels(const Execution *run, const Csr *csr, int32_t columns);
int                essla_cpu_spmm_threads(const Execution *run, int64_t work, int32_t columns);

/* heavy.c */
EsslaStatus essla_cpu_pack_heavy_panels(const Execution *run, const Csr *csr, const SpmmPlan *plan, Layout *layout);

/* cost.c */
typedef struct {
  double rows, columns, entries;
  double runs; /* how often a row enters a tile; 0 if that is not known yet */
} PanelWork;

bool essla_cpu_worth_tiling(const Csr *csr, const DenseOperands *operands, PanelWork work);

/* batch.c */
void essla_cpu_multiply_batch(Worker *worker, const Batch *batch);
void essla_cpu_multiply_piece(Worker *worker, const Batch *batch, Range entries, const Output *y);

/* pass.c */
void essla_cpu_run_pass(const Pass *pass);

/* apply.c */
Access essla_cpu_spmm_access(const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, int threads);

/* repack.c */
void essla_cpu_repack(const SpmmKernels *kernels, int threads, const Dense *from, int32_t rows, int columns, void *to, int64_t stride);

/* The entries of the backend's table. */
EsslaStatus essla_cpu_measure_reuse(const Execution *run, const Csr *csr, RowOrder order, Reuse *reuse);
EsslaStatus essla_cpu_cluster(const Execution *run, const Csr *csr, RowOrder from, RowOrder to);
void        essla_cpu_charge_spmm(Cost *cost, const Execution *run, const Csr *csr, const SpmmPlan *plan, const Reuse *reuse,
                                  const DenseOperands *operands);
EsslaStatus essla_cpu_spmm_pack(const Execution *run, const Csr *csr, SpmmPlan *plan);
void        essla_cpu_spmm_release(void *memory);
EsslaStatus essla_cpu_spmm_load(const Execution *run, const Csr *csr, SpmmPlan *plan);
bool        essla_cpu_spmm_values_moved(const Csr *csr, const SpmmPlan *plan);
size_t      essla_cpu_spmm_workspace(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands);
EsslaStatus essla_cpu_spmm_apply(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands);
EsslaStatus essla_cpu_spmm_scatter(const Csr *csr, const DenseOperands *operands);
size_t      essla_cpu_sample_workspace(const Execution *run, const Csr *csr, const DenseOperands *operands);
EsslaStatus essla_cpu_sample(const Execution *run, const Csr *csr, const DenseOperands *operands, void *values);

static inline const Layout *layout_of(const SpmmPlan *plan)
{
  return plan ? plan->layout : NULL;
}

/* A cache's place in a layout's misses. */
static inline int cache_level(double cache_bytes, double row_bytes)
{
  return 63 - __builtin_clzll((uint64_t)(cache_bytes / row_bytes) | 1);
}

/* When adding, most rows may be empty, and those cost nothing. */
static inline int row_work(const Csr *csr, bool add)
{
  return add && csr->entries < csr->rows ? 0 : ROW_WORK;
}
