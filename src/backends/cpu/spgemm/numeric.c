/* The numeric phase: each thread runs through its rows, by the methods that the symbolic phase chose. It allocates nothing. */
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
  char *room             = memset(part->room.memory, 0, (size_t)(group_sums + sums + places));
  part->window           = (Window){(int32_t)width, (double *)(room + group_sums), (uint16_t *)(room + group_sums + sums), (double *)room};
  part->table_or_buffers = room + group_sums + sums + places;
  return ESSLA_OK;
}

EsslaStatus essla_make_accumulators(const Execution *run, Stage *stage)
{
  const NumericPlan *plan = stage->plan;
  TRY(essla_spgemm_run(run, plan->part_count, make_part_accumulators, stage));
  for (int p = 0; p < plan->part_count; p++) record_bytes(stage->ledger, plan->parts[p].room.bytes);
  return ESSLA_OK;
}

typedef struct {
  const SpgemmKernels *kernels;
  const NumericPlan   *plan;
  Factors              factors;
  Result               result;
} Computation;

static EsslaStatus compute_part(void *context, int index, int parts)
{
  const Computation *job     = context;
  const Part        *part    = &job->plan->parts[index];
  const uint8_t     *methods = job->plan->methods;
  (void)parts;
  for (Range rows = part->rows; rows.begin < rows.end;) switch (methods[rows.begin]) {
    case METHOD_DENSE: rows.begin = job->kernels->sum_rows(&job->factors, methods, rows, &part->window, &job->result); break;
    case METHOD_MERGE:
      essla_merge_values(&job->factors, rows.begin++, part->table_or_buffers, part->needs.merged_terms, &job->result);
      break;
    case METHOD_HASH: essla_hash_values(&job->factors, rows.begin++, part->table_or_buffers, &job->result); break;
    default: rows.begin = job->kernels->sum_groups(&job->factors, methods, rows, &part->window, &job->result); break;
    }
  return ESSLA_OK;
}

EsslaStatus essla_cpu_compute_stage(const Execution *run, Stage *stage, double *values)
{
  const NumericPlan *plan = stage->plan;
  Computation        job  = {essla_spgemm_kernels(run),
                             plan,
                             {.left = stage->left, .right = stage->right, .right_likeness = plan->right_likeness},
                             {stage->row_start, stage->column, NULL}};

  job.result.value = values;
  return essla_spgemm_run(run, plan->part_count, compute_part, &job);
}
