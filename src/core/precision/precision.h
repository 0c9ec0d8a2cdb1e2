/* What a matrix keeps when its products see rounded values, and what the files of this folder share.

   Products with vectors read only the packed copy, so the rounded values exist in fp64 just while it is loaded. Products with dense
   matrices read CSR arrays too, so they run on a twin: an exact matrix over the same pattern, which owns rounded values. */
#pragma once
#include "core/matrix.h"
#include "core/precision/backend.h"

enum { NARROW_PART, WIDE_PART, PARTS };

/* A packed copy that leaves out the dropped entries, and may keep the widest apart. */
typedef struct {
  Csr      parts[PARTS]; /* they point into the caller's values. The wide one may have no entries */
  int32_t *patterns[PARTS];
  Plan     wide_plan; /* the narrow part's is the operand's */
} Split;

struct Rounding {
  int32_t  runs;
  int32_t *run_start; /* or NULL, for whole rows */

  bool    is_counted; /* the rest of this group is of the current values */
  int64_t by_rule[FORMATS], by_need[FORMATS];
  double  scale; /* at which the most values fit a narrow coding */

  Split splits[2];           /* by EsslaOperation; all zeros for a copy of the whole */
  bool  split_was_futile[2]; /* so it is not tried again on this pattern */

  EsslaMatrix *twin;
  double      *twin_values;
  bool         twin_is_current;
  Watch        watch;
};

/* The operation's packed copy, if it is not of the whole matrix. */
static inline const Split *split_of(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Split *split = matrix->rounding ? &matrix->rounding->splits[operation] : NULL;
  return split && split->parts[NARROW_PART].entries > 0 ? split : NULL;
}

/* The matrix that runs the products with dense ones. */
static inline EsslaMatrix *dense_worker(const EsslaMatrix *matrix)
{
  return matrix->rounding && matrix->rounding->twin ? matrix->rounding->twin : (EsslaMatrix *)matrix;
}

/* rounding.c */
EsslaStatus essla_start_rounding(EsslaMatrix *matrix);
EsslaStatus essla_round_values(EsslaMatrix *matrix, double *rounded);
EsslaStatus essla_load_part(const EsslaMatrix *matrix, const Csr *part, const double *rounded, Plan *plan);
EsslaStatus essla_load_rounded(EsslaMatrix *matrix, EsslaOperation operation);
void        essla_forget_rounded_values(EsslaMatrix *matrix);
void        essla_drop_rounding(EsslaMatrix *matrix);

/* split.c */
EsslaStatus essla_split_if_faster(EsslaMatrix *matrix, EsslaOperation operation, const double *rounded);
EsslaStatus essla_apply_split(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors);
void        essla_drop_split(EsslaMatrix *matrix, EsslaOperation operation);

/* twin.c */
EsslaStatus essla_ready_twin(EsslaMatrix *matrix);
int64_t     essla_twin_bytes(const EsslaMatrix *matrix, EsslaOperation operation);
void        essla_drop_twin(EsslaMatrix *matrix);

/* bound.c */
EsslaStatus essla_bound_rounding(const EsslaMatrix *matrix, const Csr *host, double *bounds);

/* report.c */
int64_t essla_rounded_entries(const EsslaMatrix *matrix, EsslaCount which);
void    essla_describe_precision(const EsslaMatrix *matrix, FILE *output);
void    essla_describe_storage(const EsslaMatrix *matrix, EsslaOperation operation, FILE *output);
