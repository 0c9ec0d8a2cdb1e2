/* The inside of an EsslaMatrix. */
#pragma once
#include "core/backend.h"
#include "core/observer.h"
#include "core/spmm/spmm.h"
#include "core/watch.h"

typedef struct Rounding Rounding;

/* When packing repays itself, by the model. Counts decide, never a clock, so that every run gives the same bits. */
typedef struct {
  int64_t products_per_analysis; /* on one pattern, before it is analysed */
  int64_t products_per_load;     /* on one set of values, before they are loaded */
} Payback;

#define NEVER_REPAID INT64_MAX

/* The matrix or its transpose, with its packed copy and the history that decides when to make one. */
typedef struct {
  Csr       csr;
  bool      has_plan, is_loaded;
  bool      out_of_memory; /* packing failed, and is not tried again on this pattern */
  Plan      plan;
  Payback   payback; /* zeros until a product has asked for it */
  int64_t   products_on_pattern, products_on_values, products_on_previous_values;
  int64_t   packed_products, in_place_products, analyses, loads;
  SpmmState spmm;

  struct FusedRoom *fused_room;
} Operand;

struct EsslaMatrix {
  const Backend  *backend;
  EsslaScalarType scalar;
  Execution       run;
  EsslaPack       pack;
  EsslaKernel     kernel;
  EsslaCheck      check;
  EsslaPrecision  precision;
  double          tolerance;
  Rounding       *rounding; /* what a precision other than exact keeps, or NULL */
  bool            knows_largest;
  double          largest;       /* finite magnitude among the values */
  Watch           largest_watch; /* of the values that it was found in */
  SpmmSettings    spmm;
  EsslaObserver  *observer;
  int64_t         pattern_version; /* rises with each new pattern */
  void           *workspace;       /* for repacking dense operands */
  size_t          workspace_bytes;
  bool            knows_entries;      /* the count is read from the device when it is first needed */
  int32_t        *transposed_pattern; /* one allocation, made on demand */
  Operand         operands[2];        /* by EsslaOperation */
};

/* What the choice to pack rests on, for products with vectors or with dense matrices. */
typedef struct {
  EsslaPack pack;
  int32_t   entries;
  bool      out_of_memory, can_repay, repays_analysis, repays_load;
} PackingFacts;

/* matrix.c */
EsslaStatus essla_check_scalar(const Backend *backend, EsslaScalarType scalar);

/* fetch.c. Each makes new host arrays, to be freed or closed after a failure too. `pattern` may be NULL. On the CPU an open pattern is
   the matrix's own. */
EsslaStatus essla_fetch(const EsslaMatrix *matrix, const void *from, size_t bytes, void *pointer);
EsslaStatus essla_fetch_plan(const EsslaMatrix *matrix, const Plan *plan, Tile **tiles, uint8_t **pattern);
EsslaStatus essla_fetch_csr(const EsslaMatrix *matrix, const Csr *csr, Csr *host);
void        essla_free_csr(const Csr *host);
EsslaStatus essla_open_pattern(const EsslaMatrix *matrix, const Csr *csr, Csr *host);
void        essla_close_pattern(const EsslaMatrix *matrix, const Csr *host);

/* packing.c */
const char *essla_reason_to_stay_in_place(const PackingFacts *facts);
EsslaStatus essla_count_entries(EsslaMatrix *matrix);
EsslaStatus essla_transpose_pattern(EsslaMatrix *matrix);
EsslaStatus essla_survey_panels(const EsslaMatrix *matrix, const Csr *csr, Plan *plan, Tile **panels);
EsslaStatus essla_analyse(const EsslaMatrix *matrix, const Csr *csr, Plan *plan);
int64_t     essla_plan_bytes(const Plan *plan);
void        essla_release_plan(const Backend *backend, Plan *plan);
EsslaStatus essla_pack(EsslaMatrix *matrix, EsslaOperation operation);
double      essla_single_scale(double largest);
const char *essla_reason_not_to_pack(const EsslaMatrix *matrix, EsslaOperation operation);
void        essla_watch_values(EsslaMatrix *matrix, EsslaOperation operation);
void        essla_drop_transposed_pattern(EsslaMatrix *matrix);
void        essla_drop_workspace(EsslaMatrix *matrix);
void        essla_forget_values(EsslaMatrix *matrix);
void        essla_forget_plans(EsslaMatrix *matrix);
void        essla_forget_pattern(EsslaMatrix *matrix);

/* multiply.c */
EsslaStatus essla_ready_vectors(EsslaMatrix *matrix, EsslaOperation operation);
EsslaStatus essla_run_vectors(EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors);

/* solve/fused.c */
void essla_drop_fused_rooms(EsslaMatrix *matrix);

/* settings.c */
EsslaStatus essla_check_threads(int threads);
EsslaStatus essla_check_isa(EsslaIsa isa);

/* check.c */
EsslaStatus essla_check_pattern(const EsslaMatrix *matrix, Csr *csr);

static inline void notify(const EsslaMatrix *matrix, EsslaStep step, bool finished)
{
  if (matrix->observer) matrix->observer(step, finished);
}

#define REQUIRE_REAL(matrix, what)                                                                                                         \
  do {                                                                                                                                     \
    if (is_complex((matrix)->scalar)) return FAILURE(ESSLA_ERROR_UNSUPPORTED, what " needs real values, and this matrix is complex");      \
  } while (0)

/* Whether products see rounded values. In place they never do. */
static inline bool is_rounded(const EsslaMatrix *matrix)
{
  return matrix->precision != ESSLA_PRECISION_EXACT && matrix->pack != ESSLA_PACK_NEVER;
}

static inline bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
  return a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}
