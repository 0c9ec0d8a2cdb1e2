/* The numeric phase: each thread runs through its rows, by the methods that the symbolic phase chose. It allocates nothing. */
#include "backends/cpu/complex/kernels.h"
#include "backends/cpu/spgemm/spgemm.h"

static int64_t whole_lines(int64_t bytes)
{
  return round_up(bytes, LINE_BYTES);
}

/* The window is a quarter wider than the widest row, so that it seldom moves. */
static EsslaStatus make_part_accumulators(void *context, int index, int parts)
{
  const Stage  *stage = context;
  Part         *part  = &((NumericPlan *)stage->plan)->parts[index];
  const Needs  *needs = &part->needs;
  const int64_t width = SMALLER((int64_t)needs->dense_span + needs->dense_span / 4, stage->right.columns);
  const int64_t sums = whole_lines(width * (int64_t)sizeof(double)), places = whole_lines(needs->group_span * (int64_t)sizeof(uint16_t));
  const int64_t group_sums = (int64_t)needs->group_length * GROUP_ROWS * (int64_t)sizeof(double);
  const int64_t table      = needs->hashed_length ? essla_hash_slots(needs->hashed_length) * (int64_t)sizeof(int32_t) : 0;
  (void)parts;
  TRY(essla_reserve(&part->room,
                    whole_lines(1 + group_sums + sums + places + LARGER(table, (int64_t)needs->merged_terms * MERGE_BYTES_PER_TERM))));
  char *room   = memset(part->room.memory, 0, (size_t)(group_sums + sums + places));
  part->window = (Window){.width            = (int32_t)width,
                          .sums             = (double *)(room + group_sums),
                          .places           = (uint16_t *)(room + group_sums + sums),
                          .group_sums       = (double *)room,
                          .table_or_buffers = room + group_sums + sums + places,
                          .merged_terms     = needs->merged_terms};
  return ESSLA_OK;
}

/* Complex terms are added in the result itself, so all they need is each column's place in its row. */
static EsslaStatus make_part_places(void *context, int index, int parts)
{
  const Stage  *stage = context;
  Part         *part  = &((NumericPlan *)stage->plan)->parts[index];
  const int64_t width = SMALLER(essla_spgemm_budget(stage) / parts / (int64_t)sizeof(int32_t), stage->right.columns);
  TRY(essla_reserve(&part->room, (width + 1) * (int64_t)sizeof(int32_t)));
  part->window = (Window){.width = (int32_t)width, .table_or_buffers = part->room.memory};
  return ESSLA_OK;
}

EsslaStatus essla_make_accumulators(const Execution *run, Stage *stage)
{
  const NumericPlan *plan = stage->plan;
  TRY(essla_spgemm_run(run, plan->part_count, is_complex(stage->left.scalar) ? make_part_places : make_part_accumulators, stage));
  for (int p = 0; p < plan->part_count; p++) record_bytes(stage->ledger, plan->parts[p].room.bytes);
  return ESSLA_OK;
}

typedef struct {
  const SpgemmKernels  *kernels;
  const ComplexKernels *complex_kernels; /* NULL for real values */
  const NumericPlan    *plan;
  EsslaFormat           format;
  Factors               factors;
  Result                result;
} Computation;

/* From CSR, by a hash or a merge. A transposed factor's values lie apart, so they go one at a time. */
static void sum_sparse_row(const Computation *job, const Window *window, int32_t row)
{
  const Csr *left = &job->factors.left, *right = &job->factors.right;
  const bool hashes = job->plan->methods[row] == METHOD_HASH;
  int32_t    count  = 0;
  if (hashes) essla_hash_open(window, &job->result, row);
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
    for (Range list = entries_in_row(right, left->column[k]); list.begin < list.end;) {
      const Summands terms = {right->column + list.begin, right->value + csr_value_place(right, list.begin),
                              right->source ? 1 : list.end - list.begin, csr_value(left, k)};
      if (hashes) essla_hash_add(window, &job->result, row, terms);
      else {
        essla_merge_collect(window, count, terms);
        count += (int32_t)terms.count;
      }
      list.begin += (int32_t)terms.count;
    }
  if (!hashes) essla_merge_close(window, count, &job->result, row);
}

static void sum_csr(const Computation *job, Range rows, const Window *window)
{
  const uint8_t *methods = job->plan->methods;
  while (rows.begin < rows.end) {
    if (methods[rows.begin] == METHOD_DENSE) rows.begin = job->kernels->sum_rows(&job->factors, methods, rows, window, &job->result);
    else if (methods[rows.begin] >= METHOD_BLOCK) rows.begin = job->kernels->sum_groups(&job->factors, methods, rows, window, &job->result);
    else sum_sparse_row(job, window, rows.begin++);
  }
}

static EsslaStatus compute_part(void *context, int index, int parts)
{
  const Computation *job     = context;
  const NumericPlan *plan    = job->plan;
  const Part        *part    = &plan->parts[index];
  const Range        entries = {job->factors.left.row_start[part->rows.begin], job->factors.left.row_start[part->rows.end]};
  (void)parts;
  if (job->complex_kernels)
    job->complex_kernels->sum_rows(&job->factors, part->rows, part->window.table_or_buffers, part->window.width, &job->result);
  else if (job->format == ESSLA_FORMAT_COO)
    job->kernels->sum_coo(&plan->left, &plan->right, plan->methods, entries, &part->window, &job->result);
  else if (job->format == ESSLA_FORMAT_ELL)
    job->kernels->sum_ell(&plan->left, &plan->right, plan->methods, part->rows, &part->window, &job->result);
  else sum_csr(job, part->rows, &part->window);
  return ESSLA_OK;
}

static EsslaStatus compute_rows(const Execution *run, const Stage *stage, double *values)
{
  const NumericPlan *plan = stage->plan;
  Computation        job  = {essla_spgemm_kernels(run),
                     is_complex(stage->left.scalar) ? essla_cpu_complex_kernels(run) : NULL,
                             plan,
                             stage->format,
                             {.left = stage->left, .right = stage->right, .right_likeness = plan->right_likeness},
                             {stage->row_start, stage->column, NULL}};

  job.result.value = values;
  return essla_spgemm_run(run, plan->part_count, compute_part, &job);
}

EsslaStatus essla_cpu_compute_stage(const Execution *run, Stage *stage, double *values)
{
  const NumericPlan *plan = stage->plan;
  if (stage->format != ESSLA_FORMAT_CSR) {
    essla_copy_values(run, &stage->left, plan->left.place, plan->left.width, plan->left.value);
    essla_copy_values(run, &stage->right, plan->right.place, plan->right.width, plan->right.value);
  }
  if (stage->format != ESSLA_FORMAT_CSC) return compute_rows(run, stage, values);
  TRY(compute_rows(run, plan->by_columns, plan->by_columns->value));
  essla_copy_values(run, &(Csr){.entries = stage->entries, .value = plan->by_columns->value}, plan->result_place, 0, values);
  return ESSLA_OK;
}
