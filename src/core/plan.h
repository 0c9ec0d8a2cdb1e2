/* A packed copy of one matrix. */
#pragma once
#include "core/model/cost.h"
#include "core/signature.h"

/* The arrays are in the backend's memory. */
typedef struct {
  TileRules rules;
  int32_t   panels, segments;
  int       block, most_diagonals; /* the largest in any tile of that form */
  int32_t   structured_entries;    /* in diagonal and block tiles */
  int64_t   diagonal_slots;
  Tile     *tiles; /* the panels, then the segments */
  uint8_t  *pattern, *values;
  double   *partial_sums; /* one for each segment */
  int64_t   pattern_bytes, value_bytes, schedule_bytes;
  bool      single;   /* the load rounds each value to fp32, after multiplying it by `scale` */
  double    scale;    /* a power of two, or 0 for none: the stored values are that many times the matrix's */
  void     *schedule; /* the backend's own */
} Plan;

SHARED_RULE int32_t tile_count(const Plan *plan)
{
  return plan->panels + plan->segments;
}

/* What the load stores for one of the matrix's values. In a single plan fp32 holds each, be it infinite or NaN. None is subnormal. */
SHARED_RULE double stored_value(bool single, double scale, double value)
{
  const double scaled = scale != 0 ? scale * value : value;
  if (!single) return scaled;
  float    rounded = (float)scaled;
  uint32_t bits;
  memcpy(&bits, &rounded, sizeof bits);
  bits = bits & 0x7f800000 ? bits : 0;
  memcpy(&rounded, &bits, sizeof bits);
  return rounded;
}

/* What turns a sum over stored values into one over the matrix's. */
SHARED_RULE double unscale(const Plan *plan)
{
  return plan->scale != 0 ? 1 / plan->scale : 1;
}

/* Turns a signature into panels, and sets the plan's counts. Its pattern bytes are then the panels' alone.
   `product` has the threads and the working set that they will run with. */
void essla_lay_out_panels(const Csr *csr, const Shape *signature, const Cost *product, Plan *plan, Tile *panels);
