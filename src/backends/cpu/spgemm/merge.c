/* Binary row merging. A row's terms are written end to end into one buffer, where they form ascending runs. Neighbouring runs
   are merged in pairs into a second buffer, the buffers swap, and so on until one run is left, which is the sorted row.
   Runs are told by their columns alone, so a list may be unsorted or repeat a column. */
#include "backends/cpu/spgemm/spgemm.h"

/* `value` is NULL in the symbolic phase. */
typedef struct {
  int32_t *column;
  double  *value;
} Terms;

/* Merges the runs [i, middle) and [middle, end) into `to`, from `place` on, and returns where they end there. */
INLINE int32_t merge_pair(Terms from, int32_t i, int32_t middle, int32_t end, Terms to, int32_t place, bool with_values)
{
  int32_t j = middle;
  while (i < middle && j < end) {
    const int32_t first = from.column[i], second = from.column[j];
    if (with_values) to.value[place] = first == second ? from.value[i] + from.value[j] : from.value[first < second ? i : j];
    to.column[place++] = SMALLER(first, second);
    i += first <= second;
    j += second <= first;
  }
  for (int32_t rest = i < middle ? i : j, last = i < middle ? middle : end; rest < last; rest++, place++) {
    to.column[place] = from.column[rest];
    if (with_values) to.value[place] = from.value[rest];
  }
  return place;
}

/* Leaves the row in `ping`, and returns its length. */
INLINE int32_t merge_runs(Terms *ping, Terms pong, int32_t *run_end, int32_t count, bool with_values)
{
  int32_t runs = 0;
  for (int32_t j = 1; j < count; j++) {
    run_end[runs] = j;
    runs += ping->column[j] <= ping->column[j - 1];
  }
  run_end[runs++] = count;
  for (; runs > 1; runs = (runs + 1) / 2) {
    for (int32_t run = 0, begin = 0, place = 0; run < runs; run += 2) {
      const int32_t end = run_end[SMALLER(run + 1, runs - 1)];
      place = run_end[run / 2] = merge_pair(*ping, begin, run_end[run], end, pong, place, with_values);
      begin                    = end;
    }
    const Terms merged = pong;
    pong               = *ping;
    *ping              = merged;
  }
  return run_end[0];
}

static int32_t write_columns(const Factors *factors, int32_t row, int32_t *column)
{
  const Csr *left = &factors->left, *right = &factors->right;
  int32_t    count = 0;
  for (int32_t k = left->row_start[row], last = left->row_start[row + 1]; k < last; k++) {
    const Range list = entries_in_row(right, left->column[k]);
    for (int32_t j = list.begin; j < list.end; j++) column[count++] = right->column[j];
  }
  return count;
}

int32_t essla_merge_pattern(const Factors *factors, int32_t row, void *buffers, int32_t terms, const int32_t **columns)
{
  Terms         ping = {buffers, NULL}, pong = {ping.column + terms, NULL};
  const int32_t length = merge_runs(&ping, pong, pong.column + terms, write_columns(factors, row, ping.column), false);
  *columns             = ping.column;
  return length;
}

static Terms first_buffer(const Window *window)
{
  double *values = window->table_or_buffers;
  return (Terms){(int32_t *)(values + 2 * (int64_t)window->merged_terms), values};
}

void essla_merge_collect(const Window *window, int64_t place, Summands terms)
{
  const Terms to = first_buffer(window);
  for (int64_t j = 0; j < terms.count; j++) {
    to.column[place + j] = terms.column[j];
    to.value[place + j]  = terms.scale * terms.value[j];
  }
}

void essla_merge_close(const Window *window, int32_t count, const Result *result, int32_t row)
{
  const int32_t room = window->merged_terms;
  Terms         ping = first_buffer(window), pong = {ping.column + room, ping.value + room};
  const int32_t length = merge_runs(&ping, pong, pong.column + room, count, true);
  memcpy(result->value + result->row_start[row], ping.value, (size_t)length * sizeof(double));
}

/* `buffers` starts with the columns, and has room for three times as many. */
const int32_t *essla_sort_columns(int32_t *buffers, int32_t count)
{
  Terms ping = {buffers, NULL}, pong = {buffers + count, NULL};
  merge_runs(&ping, pong, buffers + 2 * (int64_t)count, count, false);
  return ping.column;
}
