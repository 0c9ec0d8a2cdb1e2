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
  PEER_ESSLA,
  PEER_COUNT
} Peer;

typedef enum {
  OPERATION_MULT,
  OPERATION_TRANSPOSE,
  OPERATION_ADD,
  OPERATION_ASSEMBLY,
  OPERATION_GMRES,
  OPERATION_NEWTON,
  OPERATION_COUNT
} Operation;

enum {
  CPU_LAYOUTS    = BIT(LAYOUT_CORE) | BIT(LAYOUT_THREADS) | BIT(LAYOUT_RANKS),
  DEFAULT_PEERS  = BIT(PEER_AIJ) | BIT(PEER_AIJCUSPARSE), /* what a PETSc user has without ESSLA */
  MKL_PEERS      = BIT(PEER_MKL) | BIT(PEER_MKL_SYMMETRIC) | BIT(PEER_MKL_BLOCK),
  CUSPARSE_PEERS = BIT(PEER_CUSPARSE_ALG1) | BIT(PEER_CUSPARSE_ALG2),
  GPU_PEERS      = BIT(PEER_AIJCUSPARSE) | CUSPARSE_PEERS,
  PRODUCTS       = BIT(OPERATION_MULT) | BIT(OPERATION_TRANSPOSE) | BIT(OPERATION_ADD),
  WORKLOADS      = BIT(OPERATION_ASSEMBLY) | BIT(OPERATION_GMRES) | BIT(OPERATION_NEWTON)
};

enum { NAME_LENGTH = 256, CAUSE_LENGTH = 256 };

extern const char *const layout_names[LAYOUT_COUNT], *const peer_names[PEER_COUNT], *const operation_names[OPERATION_COUNT];

typedef struct {
  bool   entered;
  char   failure[CAUSE_LENGTH]; /* empty unless the contender gave an error or a wrong result */
  double seconds;               /* the median over the rounds */
  double spread;                /* half their interquartile range, over the median */
} Timing;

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
} Result;

/* The fastest of these peers on the layout's cores. One that failed is returned only if all did; NULL if none entered. */
const Timing *result_rival(const Result *result, Layout layout, unsigned peers);

/* The rival's time over ESSLA's. */
double result_speedup(const Result *result, Layout layout, unsigned peers);

/* A time, counted in products by aij or, on the GPU, by cuSPARSE. */
double result_in_products(const Result *result, Layout layout, double seconds);

/* Packed bytes over CSR bytes. */
double result_packed_share(const Result *result, Layout layout);

/* The bytes a second at which a contender passes over both vectors and the matrix: the packed copy if any, else CSR. */
double result_byte_rate(const Result *result, Layout layout, Peer peer);

#endif
