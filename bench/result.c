/* The figures that derive from a race's timings. */
#include "result.h"

#include <math.h>
#include <string.h>

const char *const layout_names[LAYOUT_COUNT]       = {"core", "threads", "ranks", "gpu"};
const char *const operation_names[OPERATION_COUNT] = {
    "mult",     "transpose", "add",        "assembly", "gmres", "newton",  "spmm", "spmm-fp32", "spmm-bf16", "tiling",   "aa",
    "aa-reuse", "ptap",      "ptap-reuse", "ex56",     "lu",    "rounded", "cg",   "gmres-30",  "cg-16",     "cg-shell", "amg"};
const char *const peer_names[PEER_COUNT] = {
    "aij",     "sell",      "baij",         "mkl",          "mkl-sym",   "mkl-bsr",    "aijcusparse", "cusparse-1", "cusparse-2",
    "mkl-row", "mkl-col",   "cusparse-row", "cusparse-col", "graphblas", "cusparse",   "superlu",     "sweep",      "exact",
    "single",  "magnitude", "separate",     "boomeramg",    "essla",     "essla-core", "essla-col"};

void result_clear_figures(Result *result)
{
  result->entries = result->multiplications = result->allowed_bytes = NAN;
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    result->packing[layout]    = (Packing){NAN, NAN, NAN, NAN, NAN};
    result->prediction[layout] = (Prediction){NAN, NAN};
    for (Peer peer = 0; peer < PEER_COUNT; peer++)
      result->timing[layout][peer] = (Timing){.seconds             = NAN,
                                              .spread              = NAN,
                                              .preparation_seconds = NAN,
                                              .memory_bytes        = NAN,
                                              .error               = NAN,
                                              .iterations          = NAN,
                                              .solve_seconds       = NAN,
                                              .renewal_seconds     = NAN};
  }
}

const Timing *result_entrant(const Result *result, Layout layout, unsigned entrants)
{
  const Timing *best = NULL;

  for (Peer peer = PEER_ESSLA; peer < PEER_COUNT; peer++) {
    const Timing *timing = &result->timing[layout][peer];

    if (entrants & BIT(peer) && timing->entered && (!best || timing->failure[0] || timing->seconds < best->seconds)) best = timing;
  }
  return best;
}

unsigned result_counterparts(const Result *result, unsigned peers)
{
  return MATRIX_PRODUCTS & BIT(result->operation) && peers & ~(unsigned)DEFAULT_PEERS ? CORE_ENTRANTS : BIT(PEER_ESSLA);
}

bool result_failed(const Result *result, Layout layout)
{
  const Timing *entrant = result_entrant(result, layout, ENTRANTS);

  return (entrant && entrant->failure[0]) || result->timing[layout][PEER_SWEEP].failure[0];
}

static Layout same_cores(Layout layout)
{
  if (layout == LAYOUT_THREADS) return LAYOUT_RANKS;
  return layout == LAYOUT_RANKS ? LAYOUT_THREADS : layout;
}

const Timing *result_rival(const Result *result, Layout layout, unsigned peers)
{
  const Timing *best = NULL;

  for (Peer peer = 0; peer < PEER_ESSLA; peer++) {
    const Timing *timing = &result->timing[result->timing[layout][peer].entered ? layout : same_cores(layout)][peer];

    if (peers & BIT(peer) && timing->entered && (!best || best->failure[0] || timing->seconds < best->seconds)) best = timing;
  }
  return best;
}

double result_speedup(const Result *result, Layout layout, unsigned peers)
{
  const Timing *rival = result_rival(result, layout, peers), *entrant = result_entrant(result, layout, result_counterparts(result, peers));

  if (!rival || !entrant) return NAN;

  const double ratio = rival->seconds / entrant->seconds;

  /* If a sweep finds the very tiling that was chosen, any difference is noise. */
  return peers == BIT(PEER_SWEEP) && !isnan(ratio) && !strcmp(rival->variant, entrant->variant) ? 1 : ratio;
}

double result_in_products(const Result *result, Layout layout, double seconds)
{
  const Timing *unit = result_rival(result, layout, BIT(PEER_AIJ) | GPU_PEERS);

  return unit ? seconds / unit->seconds : NAN;
}

double result_packed_share(const Result *result, Layout layout)
{
  const Packing *packing = &result->packing[layout];

  return packing->packed_bytes > 0 ? packing->packed_bytes / packing->csr_bytes : NAN;
}

double result_memory_share(const Result *result, Layout layout)
{
  double most = NAN;

  for (Peer peer = PEER_ESSLA; peer < PEER_COUNT; peer++) most = fmax(most, result->timing[layout][peer].memory_bytes);
  return most / result->allowed_bytes;
}

double result_memory_over(const Result *result, Layout layout, Peer peer)
{
  return result->timing[layout][PEER_ESSLA].memory_bytes / result->timing[layout][peer].memory_bytes;
}

double result_renewal_share(const Result *result, Layout layout)
{
  const Timing *timing = &result->timing[layout][PEER_ESSLA];

  return timing->renewal_seconds / (timing->seconds - timing->solve_seconds);
}

double result_prediction_error(const Result *result, Layout layout)
{
  return 100 * fabs(result->prediction[layout].entries - result->entries) / result->entries;
}

double result_prediction_cost(const Result *result, Layout layout)
{
  return 100 * result->prediction[layout].seconds / result->timing[layout][PEER_ESSLA_CORE].seconds;
}

double result_byte_rate(const Result *result, Layout layout, Peer peer)
{
  const double rows = result->rows, nonzeros = result->nonzeros, packed = result->packing[layout].packed_bytes;
  const double csr     = nonzeros * (sizeof(double) + sizeof(int32_t)) + rows * sizeof(int32_t);
  const double vectors = (result->columns + (result->operation == OPERATION_ADD ? 2 : 1) * rows) * sizeof(double);

  if (result->operation == OPERATION_ROUNDED && PRECISIONS & BIT(peer)) return NAN; /* their bytes are not counted */
  if (!(VECTOR_PRODUCTS & BIT(result->operation))) return NAN;
  return ((peer == PEER_ESSLA && packed > 0 ? packed : csr) + vectors) / result->timing[layout][peer].seconds;
}
