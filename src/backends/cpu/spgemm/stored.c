/* Copies of the factors in COO, ELL and CSC. The symbolic phase writes their patterns, and each numeric phase their values. */
#include "backends/cpu/spgemm/spgemm.h"

/* ELL may take so many slots for each entry, or any number up to the second. */
enum { MOST_PADDING = 4, FREE_SLOTS = 4096 };

int32_t essla_longest_row(const Csr *csr)
{
  int32_t longest = 0;
  for (int32_t row = 0; row < csr->rows; row++) longest = LARGER(longest, csr_row_length(csr, row));
  return longest;
}

bool essla_padding_fits(const Stage *stage, int32_t left_width, int32_t right_width)
{
  const int64_t slots = (int64_t)left_width * stage->left.rows + (int64_t)right_width * stage->right.rows;
  return slots <= LARGER(MOST_PADDING * ((int64_t)stage->left.entries + stage->right.entries), FREE_SLOTS) && slots < INT32_MAX - STEP;
}

EsslaStatus essla_check_padding(const Stage *stage)
{
  const Csr    *left = &stage->left, *right = &stage->right;
  const int32_t left_width = essla_longest_row(left), right_width = essla_longest_row(right);
  if (essla_padding_fits(stage, left_width, right_width)) return ESSLA_OK;
  return FAILURE(ESSLA_ERROR_UNSUPPORTED,
                 "ELL would pad the factors' %lld entries to %lld slots, as their longest rows have %d and %d. It takes at most %d times "
                 "as many, and 32-bit counts: choose another format",
                 (long long)left->entries + right->entries, (long long)left_width * left->rows + (long long)right_width * right->rows,
                 left_width, right_width, MOST_PADDING);
}

/* The values come first, and are zero. Then come the columns, and `more` further indices. */
static EsslaStatus allocate_stored(Stage *stage, const Csr *shape, int32_t slots, int64_t more, Stored *stored, int32_t **column)
{
  const int64_t padded = (int64_t)slots + STEP;
  TRY(essla_allocate_recorded(stage->ledger, padded * (int64_t)sizeof(double) + (padded + more) * (int64_t)sizeof(int32_t),
                              &stored->value));
  memset(stored->value, 0, (size_t)padded * sizeof(double));
  *column     = memset(stored->value + padded, NOTHING, (size_t)padded * sizeof(int32_t));
  stored->csr = (Csr){.rows = shape->rows, .columns = shape->columns, .entries = slots, .column = *column, .value = stored->value};
  return ESSLA_OK;
}

/* `right` is NULL for the right factor itself. */
static EsslaStatus store_coo(Stage *stage, const Csr *factor, const Csr *right, Stored *stored)
{
  const int64_t padded = (int64_t)factor->entries + STEP;
  int32_t      *column;
  TRY(allocate_stored(stage, factor, factor->entries, padded + (right ? factor->entries : 0), stored, &column));
  memcpy(column, factor->column, (size_t)factor->entries * sizeof *column);
  stored->row        = memset(column + padded, NOTHING, (size_t)padded * sizeof(int32_t));
  stored->list_start = stored->row + padded;
  for (int32_t row = 0; row < factor->rows; row++)
    for (int32_t k = factor->row_start[row]; k < factor->row_start[row + 1]; k++) stored->row[k] = row;
  for (int32_t k = 0; right && k < factor->entries; k++) stored->list_start[k] = right->row_start[column[k]];
  return ESSLA_OK;
}

static EsslaStatus store_ell(Stage *stage, const Csr *factor, Stored *stored)
{
  int32_t *column;
  stored->width = essla_longest_row(factor);
  TRY(allocate_stored(stage, factor, factor->rows * stored->width, 0, stored, &column));
  for (int32_t row = 0; row < factor->rows; row++, column += stored->width)
    memcpy(column, factor->column + factor->row_start[row], (size_t)csr_row_length(factor, row) * sizeof *column);
  return ESSLA_OK;
}

static EsslaStatus store_csc(const Execution *run, Stage *stage, const Csr *factor, Stored *stored)
{
  int32_t *row;
  TRY(allocate_stored(stage, &(Csr){.rows = factor->columns, .columns = factor->rows}, factor->entries,
                      (int64_t)factor->entries + factor->columns + 1, stored, &row));
  stored->place         = row + factor->entries + STEP;
  int32_t *column_start = stored->place + factor->entries;
  stored->csr.row_start = column_start;
  return essla_cpu_transpose(run, factor, column_start, row, stored->place);
}

static EsslaStatus store_factor(const Execution *run, Stage *stage, const Csr *factor, Stored *stored)
{
  if (stage->format == ESSLA_FORMAT_COO) return store_coo(stage, factor, factor == &stage->left ? &stage->right : NULL, stored);
  return stage->format == ESSLA_FORMAT_ELL ? store_ell(stage, factor, stored) : store_csc(run, stage, factor, stored);
}

EsslaStatus essla_store_factors(const Execution *run, Stage *stage)
{
  NumericPlan *plan = stage->plan;
  TRY(store_factor(run, stage, &stage->left, &plan->left));
  return store_factor(run, stage, &stage->right, &plan->right);
}

typedef struct {
  const Csr     *from;
  const int32_t *place; /* or NULL, for the entries in their order */
  int32_t        width; /* or 0, for rows without padding */
  double        *to;
  int            parts;
} Renewal;

static void renew_part(const void *context, int part)
{
  const Renewal job  = *(const Renewal *)context;
  const Csr     from = *job.from;
  if (job.width == 0) {
    for (int64_t k = (int64_t)from.entries * part / job.parts, end = (int64_t)from.entries * (part + 1) / job.parts; k < end; k++)
      job.to[k] = csr_value(&from, job.place ? job.place[k] : (int32_t)k);
    return;
  }
  const Range rows = essla_cpu_rows_of_thread(&from, part, job.parts);
  for (int32_t row = rows.begin; row < rows.end; row++) {
    double *to = job.to + (int64_t)row * job.width;
    for (int32_t k = from.row_start[row], end = from.row_start[row + 1]; k < end; k++) *to++ = csr_value(&from, k);
  }
}

void essla_copy_values(const Execution *run, const Csr *from, const int32_t *place, int32_t width, double *to)
{
  Renewal job = {from, place, width, NULL, essla_cpu_threads_for(run, from->entries)};
  job.to      = to;
  essla_cpu_run_parts(renew_part, &job, job.parts, job.parts);
}
