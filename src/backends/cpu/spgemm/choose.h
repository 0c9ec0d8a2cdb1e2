/* Which method adds up a row's values. The symbolic phase decides, row after row, as it learns their patterns. */
#pragma once
#include "backends/cpu/spgemm/spgemm.h"

enum {
  LONGEST_GROUPED_ROW  = 8192, /* beyond it, a group's sums leave the second-level cache */
  LIGHTEST_GROUPED_ROW = 32    /* multiplications; fewer do not repay setting a group up */
};

typedef struct {
  Likeness likeness;
  int32_t  multiplications, length, span;
} RowFacts;

typedef struct {
  const Stage *stage;
  int64_t      widest_span, longest_grouped, most_merged_terms;
  uint8_t     *methods;
  Part        *part;
  int32_t      leader; /* the first row of the latest group, or the latest row */
} Chooser;

/* Of a thread's budget, the window takes up to ten sixteenths, a group's sums a quarter, and a merge an eighth. */
static inline Chooser make_chooser(const Stage *stage, int64_t budget, uint8_t *methods, Part *part)
{
  const int64_t longest_grouped = stage->right.source || stage->accumulator != ESSLA_ACCUMULATOR_AUTO
                                      ? 0
                                      : SMALLER(LONGEST_GROUPED_ROW, budget / 4 / (GROUP_ROWS * (int64_t)sizeof(double)));
  return (Chooser){stage, suits_dense(stage->accumulator) ? budget / 20 : 0, longest_grouped, mergeable_terms(budget), methods, part, 0};
}

/* Returns false if the row cannot join the rows before it. */
static inline bool join_group(Chooser *chooser, int32_t row, RowFacts facts)
{
  Part        *part   = chooser->part;
  uint8_t     *leader = &chooser->methods[chooser->leader];
  const Method method = facts.likeness == SAME ? METHOD_BLOCK : METHOD_STENCIL;
  if (facts.likeness == UNLIKE || facts.multiplications < LIGHTEST_GROUPED_ROW || facts.span > chooser->widest_span ||
      facts.length > chooser->longest_grouped)
    return false;
  if (row == chooser->leader + 1) {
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
  const Stage *stage  = chooser->stage;
  Needs       *needs  = &chooser->part->needs;
  Method       method = METHOD_DENSE;
  if (join_group(chooser, row, facts)) return;
  if (facts.span <= chooser->widest_span) needs->dense_span = LARGER(needs->dense_span, facts.span);
  else if (suits_merge(stage->accumulator, csr_row_length(&stage->left, row)) && facts.multiplications <= chooser->most_merged_terms) {
    method              = METHOD_MERGE;
    needs->merged_terms = LARGER(needs->merged_terms, facts.multiplications);
  } else {
    method               = METHOD_HASH;
    needs->hashed_length = LARGER(needs->hashed_length, facts.length);
  }
  chooser->part->rows_by_method[method]++;
  chooser->methods[row] = (uint8_t)method;
  chooser->leader       = row;
}
