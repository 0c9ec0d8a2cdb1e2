/* The figures that derive from a race's timings. */
#include "result.h"

#include <math.h>
#include <stddef.h>

const char *const layout_names[LAYOUT_COUNT]       = {"core", "threads", "ranks", "gpu"};
const char *const operation_names[OPERATION_COUNT] = {"mult", "transpose", "add", "assembly", "gmres", "newton"};
const char *const peer_names[PEER_COUNT]           = {"aij",     "sell",        "baij",       "mkl",        "mkl-sym",
                                                      "mkl-bsr", "aijcusparse", "cusparse-1", "cusparse-2", "essla"};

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
  const Timing *rival = result_rival(result, layout, peers);

  return rival ? rival->seconds / result->timing[layout][PEER_ESSLA].seconds : NAN;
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

double result_byte_rate(const Result *result, Layout layout, Peer peer)
{
  const double rows = result->rows, nonzeros = result->nonzeros, packed = result->packing[layout].packed_bytes;
  const double csr     = nonzeros * (sizeof(double) + sizeof(int32_t)) + rows * sizeof(int32_t);
  const double vectors = (result->columns + (result->operation == OPERATION_ADD ? 2 : 1) * rows) * sizeof(double);

  if (!(PRODUCTS & BIT(result->operation))) return NAN;
  return ((peer == PEER_ESSLA && packed > 0 ? packed : csr) + vectors) / result->timing[layout][peer].seconds;
}
