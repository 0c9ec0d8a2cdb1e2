/* Which method adds up a row's values: the cheapest by the model that the workspace allows. The symbolic phase decides, row after row,
   as it learns their patterns. */
#pragma once
#include "backends/cpu/spgemm/spgemm.h"
#include <math.h>

enum {
  LONGEST_GROUPED_ROW = 8192, /* beyond it, a group's sums leave the second-level cache */
  REMEMBERED_BITS     = 7
};

typedef struct {
  Likeness likeness;
  int32_t  multiplications, length, span;
} RowFacts;

/* What a row's time depends on. */
typedef struct {
  double lists, terms, length, span;
  double long_terms, run_terms; /* in lists too long for a batch; of those, in lists without gaps */
  double steps;                 /* that COO takes through its lists */
  double unevenness;            /* the share of its work whose branches follow no pattern */
  double far_lists;             /* that no cache near the core holds */
  double group, depth;          /* the alike rows that it is among, and the lists that have the same columns */
} RowWork;

/* Each round of a merge leaves fewer terms, down to the row's length. */
static inline double merged_terms(const RowWork *row)
{
  return row->terms + sqrt(row->terms * row->length) * log2(row->lists);
}

static inline double sparse_entries(const RowWork *row)
{
  return row->length * LARGER(1 - 4 * row->length / LARGER(row->span, 1), 0);
}

/* What a thread's methods may take, and what they work on. */
typedef struct {
  EsslaFormat      format;
  EsslaAccumulator accumulator;
  int64_t          widest_span, longest_grouped, most_merged_terms;
  int32_t          batched_list, matched_length; /* the longest of each */
  int32_t          ell_width;
  bool             is_indirect; /* the right factor's values lie apart */
} MethodLimits;

/* Rows of about the same sizes get the same method, so few need the model. */
typedef struct {
  MethodLimits limits;
  const Csr   *left;
  uint8_t     *methods;
  Part        *part;
  int32_t      leader; /* the first row of the latest group, or the latest row */
  uint32_t     sizes[1 << REMEMBERED_BITS];
  uint8_t      their_methods[1 << REMEMBERED_BITS];
} Chooser;

/* cost.c. `allowed` has a bit for each method. */
RowWork essla_typical_row(const MethodLimits *limits, double lists, double terms, double length, double span);
void    essla_charge_row(Cost *cost, const MethodLimits *limits, Method method, const RowWork *row, double times);
Method  essla_cheapest_method(const MethodLimits *limits, unsigned allowed, const RowWork *row);
int64_t essla_most_merged_lists(EsslaAccumulator accumulator);

/* Of a thread's budget, the window takes up to ten sixteenths, a group's sums a quarter, and a merge an eighth. */
static inline MethodLimits limits_of(const Survey *survey, EsslaFormat format, EsslaAccumulator accumulator, int parts)
{
  const Csr    *right  = &survey->factors.right;
  const int64_t budget = survey->budget / parts;
  const bool by_csr = format == ESSLA_FORMAT_CSR || format == ESSLA_FORMAT_CSC, is_indirect = format == ESSLA_FORMAT_CSR && right->source;
  const bool groups = by_csr && !is_indirect && accumulator == ESSLA_ACCUMULATOR_AUTO;
  return (MethodLimits){.format            = format,
                        .accumulator       = accumulator,
                        .widest_span       = suits_dense(accumulator) ? budget / 20 : 0,
                        .longest_grouped   = groups ? SMALLER(LONGEST_GROUPED_ROW, budget / 4 / (GROUP_ROWS * (int64_t)sizeof(double))) : 0,
                        .most_merged_terms = mergeable_terms(budget),
                        .batched_list      = !by_csr                ? INT32_MAX
                                             : has_tiny_rows(right) ? STEP
                                                                    : 2 * STEP,
                        .matched_length    = essla_spgemm_kernels(survey->run)->matched_length,
                        .is_indirect       = is_indirect};
}

/* A shifted row of the left factor gives a shifted row of the result only if all its lists are shifted too. */
static inline Likeness likeness_in_result(const Factors *factors, int32_t row, Likeness left)
{
  if (left != SHIFTED) return left;
  if (!factors->right_likeness) return UNLIKE;
  const Range lists = entries_in_row(&factors->left, row);
  unsigned    all   = SHIFTED;
  for (int32_t k = lists.begin; k < lists.end; k++) all &= factors->right_likeness[factors->left.column[k]];
  return (Likeness)all;
}

static inline Method group_method(Likeness likeness)
{
  return likeness == SAME ? METHOD_BLOCK : METHOD_STENCIL;
}

/* A forced accumulator is the only one for a row that can take it. */
static inline unsigned allowed_methods(const MethodLimits *limits, RowFacts facts)
{
  const unsigned dense = (unsigned)(facts.span <= limits->widest_span) << METHOD_DENSE, hash = 1u << METHOD_HASH;
  const unsigned merge = (unsigned)(facts.multiplications <= limits->most_merged_terms) << METHOD_MERGE;
  const unsigned group =
      dense && facts.likeness != UNLIKE && facts.length <= limits->longest_grouped ? 1u << group_method(facts.likeness) : 0;
  if (dense && (facts.length == 0 || limits->accumulator == ESSLA_ACCUMULATOR_DENSE)) return dense;
  if (limits->accumulator == ESSLA_ACCUMULATOR_MERGE && merge) return merge;
  return limits->accumulator == ESSLA_ACCUMULATOR_HASH ? hash : dense | merge | hash | group;
}

/* The middle of the counts that have so many bits. */
static inline double middle_of_class(uint32_t bits)
{
  return bits > 1 ? 0.75 * (double)(INT64_C(1) << bits) - 0.5 : bits;
}

static inline Method method_for(Chooser *chooser, int32_t row, RowFacts facts)
{
  const uint32_t allowed = allowed_methods(&chooser->limits, facts);
  if ((allowed & (allowed - 1)) == 0) return (Method)__builtin_ctz(allowed);
  const uint32_t lists = class_of_row(csr_row_length(chooser->left, row)), terms = class_of_row(facts.multiplications);
  const uint32_t length = class_of_row(facts.length), span = class_of_row(facts.span);
  const uint32_t sizes = allowed << 20 | lists << 15 | terms << 10 | length << 5 | span,
                 place = sizes * 2654435761u >> (32 - REMEMBERED_BITS);
  if (chooser->sizes[place] != sizes) {
    RowWork work =
        essla_typical_row(&chooser->limits, middle_of_class(lists), middle_of_class(terms), middle_of_class(length), middle_of_class(span));
    work.group                    = facts.likeness == SAME ? 3 : GROUP_ROWS;
    chooser->sizes[place]         = sizes;
    chooser->their_methods[place] = (uint8_t)essla_cheapest_method(&chooser->limits, allowed, &work);
  }
  return chooser->their_methods[place];
}

/* Returns false if the row does not join the rows before it. */
static inline bool join_group(Chooser *chooser, int32_t row, RowFacts facts)
{
  Part        *part   = chooser->part;
  uint8_t     *leader = &chooser->methods[chooser->leader];
  const Method method = group_method(facts.likeness);
  if (facts.likeness == UNLIKE) return false;
  if (row == chooser->leader + 1) {
    if (method_for(chooser, row, facts) != method) return false;
    part->rows_by_method[*leader]--;
    part->rows_by_method[method]++;
    *leader                  = (uint8_t)method;
    part->needs.group_span   = LARGER(part->needs.group_span, facts.span);
    part->needs.group_length = LARGER(part->needs.group_length, facts.length);
  } else if (*leader != method || row == chooser->leader + GROUP_ROWS) return false;
  part->rows_by_method[method]++;
  chooser->methods[row] = METHOD_GROUPED;
  return true;
}

static inline void choose_method(Chooser *chooser, int32_t row, RowFacts facts)
{
  Needs *needs = &chooser->part->needs;
  if (join_group(chooser, row, facts)) return;
  facts.likeness      = UNLIKE;
  const Method method = method_for(chooser, row, facts);
  if (method == METHOD_DENSE) needs->dense_span = LARGER(needs->dense_span, facts.span);
  else if (method == METHOD_MERGE) needs->merged_terms = LARGER(needs->merged_terms, facts.multiplications);
  else needs->hashed_length = LARGER(needs->hashed_length, facts.length);
  chooser->part->rows_by_method[method]++;
  chooser->methods[row] = (uint8_t)method;
  chooser->leader       = row;
}
