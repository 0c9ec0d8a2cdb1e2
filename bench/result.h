/* What a race measures. A figure that was not measured is NaN. */
#ifndef BENCH_RESULT_H
#define BENCH_RESULT_H

#include "families.h"

/* Sets of the enumerations below are bit masks. */
#define BIT(member) (1U << (member))
#define EVERY       (~0U)

/* Where contenders run. THREADS and RANKS have the same number of cores, so each also races the other's peers. */
typedef enum { LAYOUT_CORE, LAYOUT_THREADS, LAYOUT_RANKS, LAYOUT_GPU, LAYOUT_COUNT } Layout;

typedef enum {
  PEER_AIJ,
  PEER_SELL,
  PEER_BAIJ,
  PEER_MKL,
  PEER_MKL_SYMMETRIC,
  PEER_MKL_BLOCK,
  PEER_AIJCUSPARSE,
  PEER_CUSPARSE_ALG1,
  PEER_CUSPARSE_ALG2,
  PEER_MKL_ROWS,
  PEER_MKL_COLUMNS,
  PEER_CUSPARSE_ROWS,
  PEER_CUSPARSE_COLUMNS,
  PEER_GRAPHBLAS,
  PEER_CUSPARSE,
  PEER_SUPERLU,
  PEER_SWEEP,  /* ESSLA with the best tiling of a sweep */
  PEER_EXACT,  /* MATESSLA in exact precision, under PETSc's own Krylov method */
  PEER_SINGLE, /* MATESSLA in its other precisions */
  PEER_MAGNITUDE,
  PEER_SEPARATE, /* KSPESSLA, a column at a time */
  PEER_BOOMERAMG,
  PEER_ESSLA,         /* through PETSc; all before it are rivals */
  PEER_ESSLA_CORE,    /* through the core interface, with any dense operands row-major */
  PEER_ESSLA_COLUMNS, /* the same, column-major */
  PEER_COUNT
} Peer;

typedef enum {
  OPERATION_MULT,
  OPERATION_TRANSPOSE,
  OPERATION_ADD,
  OPERATION_ASSEMBLY,
  OPERATION_GMRES,
  OPERATION_NEWTON,
  OPERATION_SPMM,
  OPERATION_SPMM_FP32,
  OPERATION_SPMM_BF16,
  OPERATION_TILING,
  OPERATION_SQUARE,
  OPERATION_SQUARE_REUSE,
  OPERATION_PTAP,
  OPERATION_PTAP_REUSE,
  OPERATION_EX56,
  OPERATION_LU,
  OPERATION_ROUNDED,
  OPERATION_JACOBI_CG,
  OPERATION_JACOBI_GMRES,
  OPERATION_BLOCK_CG,
  OPERATION_SHELL_CG,
  OPERATION_MULTIGRID,
  OPERATION_COUNT
} Operation;

enum {
  CPU_LAYOUTS         = BIT(LAYOUT_CORE) | BIT(LAYOUT_THREADS) | BIT(LAYOUT_RANKS),
  DEFAULT_PEERS       = BIT(PEER_AIJ) | BIT(PEER_AIJCUSPARSE), /* what a PETSc user has without ESSLA */
  MKL_PEERS           = BIT(PEER_MKL) | BIT(PEER_MKL_SYMMETRIC) | BIT(PEER_MKL_BLOCK),
  MKL_SPMM_PEERS      = BIT(PEER_MKL_ROWS) | BIT(PEER_MKL_COLUMNS),
  CUSPARSE_PEERS      = BIT(PEER_CUSPARSE_ALG1) | BIT(PEER_CUSPARSE_ALG2),
  CUSPARSE_SPMM_PEERS = BIT(PEER_CUSPARSE_ROWS) | BIT(PEER_CUSPARSE_COLUMNS),
  GPU_PEERS           = BIT(PEER_AIJCUSPARSE) | CUSPARSE_PEERS | CUSPARSE_SPMM_PEERS | BIT(PEER_CUSPARSE),
  PRECISIONS          = BIT(PEER_EXACT) | BIT(PEER_SINGLE) | BIT(PEER_MAGNITUDE),
  OWN_VARIANTS        = PRECISIONS | BIT(PEER_SWEEP) | BIT(PEER_SEPARATE), /* rivals that are ESSLA, on any device */
  RIVALS              = BIT(PEER_ESSLA) - 1,
  CORE_ENTRANTS       = BIT(PEER_ESSLA_CORE) | BIT(PEER_ESSLA_COLUMNS),
  ENTRANTS            = BIT(PEER_ESSLA) | CORE_ENTRANTS,
  SPMV_PEERS          = DEFAULT_PEERS | BIT(PEER_SELL) | BIT(PEER_BAIJ) | MKL_PEERS | CUSPARSE_PEERS,
  SPMM_PEERS          = DEFAULT_PEERS | MKL_SPMM_PEERS | CUSPARSE_SPMM_PEERS | CORE_ENTRANTS,
  SPGEMM_PEERS        = DEFAULT_PEERS | BIT(PEER_MKL) | BIT(PEER_GRAPHBLAS) | BIT(PEER_CUSPARSE) | BIT(PEER_ESSLA_CORE),
  PRODUCTS            = BIT(OPERATION_MULT) | BIT(OPERATION_TRANSPOSE) | BIT(OPERATION_ADD),
  VECTOR_PRODUCTS     = PRODUCTS | BIT(OPERATION_ROUNDED),
  WORKLOADS           = BIT(OPERATION_ASSEMBLY) | BIT(OPERATION_GMRES) | BIT(OPERATION_NEWTON),
  DENSE_PRODUCTS      = BIT(OPERATION_SPMM) | BIT(OPERATION_SPMM_FP32) | BIT(OPERATION_SPMM_BF16) | BIT(OPERATION_TILING),
  FIRST_PRODUCTS      = BIT(OPERATION_SQUARE) | BIT(OPERATION_PTAP),
  TRIPLE_PRODUCTS     = BIT(OPERATION_PTAP) | BIT(OPERATION_PTAP_REUSE),
  SPARSE_PRODUCTS     = FIRST_PRODUCTS | TRIPLE_PRODUCTS | BIT(OPERATION_SQUARE_REUSE),
  MATRIX_PRODUCTS     = DENSE_PRODUCTS | SPARSE_PRODUCTS,
  JACOBI_SOLVES       = BIT(OPERATION_JACOBI_CG) | BIT(OPERATION_JACOBI_GMRES) | BIT(OPERATION_BLOCK_CG) | BIT(OPERATION_SHELL_CG),
  SOLVES              = JACOBI_SOLVES | BIT(OPERATION_MULTIGRID),
  WEIGHED             = FIRST_PRODUCTS | SOLVES | BIT(OPERATION_LU), /* each run starts afresh, and its peak memory counts */
  LONG_OPERATIONS     = MATRIX_PRODUCTS | SOLVES | BIT(OPERATION_LU) /* they get few rounds and no calibration */
};

enum { NAME_LENGTH = 256, CAUSE_LENGTH = 256, VARIANT_LENGTH = 32 };

extern const char *const layout_names[LAYOUT_COUNT], *const peer_names[PEER_COUNT], *const operation_names[OPERATION_COUNT];

typedef struct {
  bool   entered;
  char   failure[CAUSE_LENGTH]; /* empty unless the contender gave an error or a wrong result */
  double seconds;               /* the median over the rounds */
  double spread;                /* half their interquartile range, over the median */
  /* Of products of two matrices. */
  char   variant[VARIANT_LENGTH]; /* the algorithm or the tiling that ran, or empty */
  double preparation_seconds;
  double memory_bytes; /* the workspace of a dense product, or the peak of a sparse one; summed over the ranks */
  double error;        /* of a rounded product, over the adaptive rule's bound */
  /* Of solves. Multigrid also solves with a set-up that it has, and renews that for new values. */
  double iterations, solve_seconds, renewal_seconds;
} Timing;

/* Of the size of a sparse product. */
typedef struct {
  double entries, seconds;
} Prediction;

/* ESSLA's packed copy, summed over the ranks. */
typedef struct {
  double analysis_seconds, new_values_seconds;
  double packed_bytes, csr_bytes, peak_bytes;
} Packing;

typedef struct {
  const char *section;
  char        name[NAME_LENGTH];
  char        skipped[CAUSE_LENGTH]; /* empty if the race ran */
  Group       group;
  Operation   operation;
  bool        as_is;          /* at its own size and default settings, not packed beforehand */
  unsigned    layouts, peers; /* those invited */
  int32_t     rows, columns, nonzeros;
  Timing      timing[LAYOUT_COUNT][PEER_COUNT];
  Packing     packing[LAYOUT_COUNT];
  int         rounds, dense_columns;
  double      entries, multiplications; /* of a sparse product */
  double      allowed_bytes;            /* what the target allows of a contender's memory_bytes */
  Prediction  prediction[LAYOUT_COUNT];
} Result;

/* Sets every figure to NaN. */
void result_clear_figures(Result *result);

/* The fastest of ESSLA's entrants in the set. One that failed comes before all others; NULL if none entered. */
const Timing *result_entrant(const Result *result, Layout layout, unsigned entrants);

/* The entrants that meet these peers: PETSc's types race ESSLA through PETSc, and libraries race its core interface. */
unsigned result_counterparts(const Result *result, unsigned peers);

/* Whether ESSLA gave an error or a wrong result. */
bool result_failed(const Result *result, Layout layout);

/* The fastest of these peers on the layout's cores. One that failed is returned only if all did; NULL if none entered. */
const Timing *result_rival(const Result *result, Layout layout, unsigned peers);

/* The rival's time over its counterpart's. */
double result_speedup(const Result *result, Layout layout, unsigned peers);

/* A time, counted in products by aij or, on the GPU, by cuSPARSE. */
double result_in_products(const Result *result, Layout layout, double seconds);

/* Packed bytes over CSR bytes. */
double result_packed_share(const Result *result, Layout layout);

/* The most memory that any of ESSLA's entrants took, over what is allowed. */
double result_memory_share(const Result *result, Layout layout);

/* ESSLA's memory through PETSc, over a peer's in the same layout. */
double result_memory_over(const Result *result, Layout layout, Peer peer);

/* ESSLA's renewed set-up over its first. */
double result_renewal_share(const Result *result, Layout layout);

/* In percent: of the true size, and of the time of the product through the core interface. */
double result_prediction_error(const Result *result, Layout layout);
double result_prediction_cost(const Result *result, Layout layout);

/* The bytes a second at which a contender passes over both vectors and the matrix: the packed copy if any, else CSR. */
double result_byte_rate(const Result *result, Layout layout, Peer peer);

#endif
