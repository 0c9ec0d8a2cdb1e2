/* What the core asks of a device to round a matrix, and to cut it into parts by format. Arrays are in the backend's memory, and counts
   come to the host. */
#pragma once
#include "core/backend.h"
#include "core/precision/rule.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of the rounded values. */
typedef struct {
  int32_t by_rule[FORMATS];
  int32_t by_exponent[FORMATS][EXPONENTS]; /* first by format_of_significand() */
} Histogram;

/* The entries whose formats lie in a range, in their order. */
typedef struct {
  Format   narrowest, widest;
  int32_t  entries;
  int32_t *row_start, *column, *source;
} Selection;

struct PrecisionBackend {
  /* `norms` is zeroed scratch, with a word for each row and each column. The matrix has no `source`. */
  EsslaStatus (*round)(const Execution *run, const Csr *csr, const Rule *rule, uint64_t *norms, double *rounded, Histogram *histogram);
  /* Makes a plan that was loaded from other values watch these. */
  EsslaStatus (*watch)(const Execution *run, const Csr *csr, Plan *plan);
  /* By find_formats_in_row(). */
  EsslaStatus (*find_formats)(const Execution *run, const Csr *csr, const Plan *plan, uint8_t *formats, int32_t counts[FORMATS]);
  /* Fills the selection's arrays. */
  EsslaStatus (*select)(const Execution *run, const Csr *csr, const uint8_t *formats, const Selection *selection);
};

#ifdef __cplusplus
}
#endif
