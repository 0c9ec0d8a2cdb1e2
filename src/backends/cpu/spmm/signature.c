/* Measuring how soon columns are used again, and finding an order of the rows in which it is sooner. */
#include "backends/cpu/spmm/spmm.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/spmm/cluster.h"

EsslaStatus essla_cpu_measure_reuse(const Execution *run, const Csr *csr, RowOrder order, Reuse *reuse)
{
  (void)run;
  int32_t *last_use;
  TRY(essla_allocate((size_t)csr->columns * sizeof *last_use, &last_use));
  memset(last_use, -1, (size_t)csr->columns * sizeof *last_use);
  Reuse found = {.rows = order.count};
  for (int32_t place = 0; place < order.count; place++)
    for (int32_t k = csr->row_start[order.row[place]], end = csr->row_start[order.row[place] + 1]; k < end; k++) {
      const int32_t last       = last_use[csr->column[k]];
      last_use[csr->column[k]] = place;
      if (last < 0) found.first_uses++;
      else {
        const int bin = gap_bin((uint32_t)(place - last));
        found.gaps[bin]++;
        found.gap_sums[bin] += place - last;
      }
    }
  free(last_use);
  *reuse = found;
  return ESSLA_OK;
}

/* Rows that were reached before the last round have already given their columns a label. */
static void label_columns(const Csr *csr, RowOrder order, const Label *of_row, int round, Label *of_column)
{
  for (int32_t place = 0; place < order.count; place++) {
    if (of_row[place] >> 56 != (Label)round) continue;
    for (int32_t k = csr->row_start[order.row[place]], end = csr->row_start[order.row[place] + 1]; k < end; k++)
      of_column[csr->column[k]] = SMALLER(of_column[csr->column[k]], of_row[place]);
  }
}

static void label_rows(const Execution *run, const Csr *csr, RowOrder order, const Label *of_column, Label *of_row)
{
#pragma omp parallel for schedule(dynamic, 1024) num_threads(essla_cpu_threads(run, csr))
  for (int32_t place = 0; place < order.count; place++) {
    if (of_row[place] != NO_LABEL) continue;
    Label least = NO_LABEL;
    for (int32_t k = csr->row_start[order.row[place]], end = csr->row_start[order.row[place] + 1]; k < end; k++)
      least = SMALLER(least, of_column[csr->column[k]]);
    of_row[place] = label_from_column(least);
  }
}

/* A stable counting sort. */
static void sort_by_cluster(RowOrder from, const Label *of_row, int32_t *next, RowOrder to)
{
  memset(next, 0, ((size_t)from.count + 1) * sizeof *next);
  for (int32_t place = 0; place < from.count; place++) next[cluster_key(of_row[place], place) + 1]++;
  for (int32_t key = 0; key < from.count; key++) next[key + 1] += next[key];
  for (int32_t place = 0; place < from.count; place++) to.row[next[cluster_key(of_row[place], place)]++] = from.row[place];
}

EsslaStatus essla_cpu_cluster(const Execution *run, const Csr *csr, RowOrder from, RowOrder to)
{
  Label *of_row;
  TRY(essla_allocate(((size_t)from.count + csr->columns) * sizeof *of_row + ((size_t)from.count + 1) * sizeof(int32_t), &of_row));
  Label *of_column = of_row + from.count;
  for (int32_t place = 0; place < from.count; place++) of_row[place] = first_label(place);
  for (int32_t column = 0; column < csr->columns; column++) of_column[column] = NO_LABEL;
  for (int round = 0; round < CLUSTER_ROUNDS; round++) {
    label_columns(csr, from, of_row, round, of_column);
    label_rows(run, csr, from, of_column, of_row);
  }
  sort_by_cluster(from, of_row, (int32_t *)(of_column + csr->columns), to);
  free(of_row);
  return ESSLA_OK;
}
