/* What must hold of the tentative and the smoothed prolongator. A NaN fails every comparison here. */
#include "coarsen.h"

/* Of numbers up to about 100. */
static const double ROUNDING = 1e-10;

static bool are_close(int64_t count, const double *a, const double *b, double tolerance)
{
  for (int64_t i = 0; i < count; i++)
    if (!(fabs(a[i] - b[i]) <= tolerance)) return false;
  return true;
}

static bool is_orthonormal_where_it_has_room(int64_t modes, const double *gram, const double *triangle)
{
  for (int64_t m = 0; m < modes; m++)
    for (int64_t n = 0; n < modes; n++) {
      const double pivot = triangle[m * modes + m];
      if (!(pivot >= 0 && fabs(gram[m * modes + n] - (m == n && pivot > 0)) <= ROUNDING)) return false;
      if ((n < m || pivot == 0) && triangle[m * modes + n] != 0) return false;
    }
  return true;
}

bool modes_are_factored(const Level *level, const Outcome *outcome)
{
  const int64_t modes = level->modes, square = modes * modes;
  const double  zeros[MOST_MODES] = {0};
  double       *gram              = zeroed((size_t)(outcome->count * square), sizeof *gram);
  bool          right             = true;
  for (int64_t row = 0; right && row < level->matrix.rows; row++) {
    const double *t                   = outcome->tentative + row * modes;
    const int64_t own                 = outcome->of_row[row];
    double        product[MOST_MODES] = {0};
    for (int64_t at = 0; own != NO_AGGREGATE && at < square; at++) {
      gram[own * square + at] += t[at / modes] * t[at % modes];
      product[at % modes] += t[at / modes] * outcome->coarse[own * square + at];
    }
    right = own == NO_AGGREGATE ? are_close(modes, t, zeros, 0) : are_close(modes, product, level->near_null + row * modes, ROUNDING);
  }
  for (int64_t a = 0; right && a < outcome->count; a++)
    right = is_orthonormal_where_it_has_room(modes, gram + a * square, outcome->coarse + a * square);
  free(gram);
  return right;
}

bool pattern_has_whole_blocks(const Level *level, const Outcome *outcome)
{
  const Sample *p = &outcome->prolongator;
  for (int32_t row = 0, before = -1; row < p->rows; row++) {
    const int32_t *column = p->column + p->row_start[row], length = p->row_start[row + 1] - p->row_start[row];
    if ((length == 0) != (outcome->of_row[row] == NO_AGGREGATE) || length % level->modes) return false;
    for (int32_t k = 0; k < length; k++)
      if (column[k] >= p->columns || column[k] <= (k ? column[k - 1] : -1) || column[k] % level->modes != k % level->modes) return false;
    if (length == 0) continue;
    if (before >= row - row % level->block && (p->row_start[before + 1] - p->row_start[before] != length ||
                                               memcmp(p->column + p->row_start[before], column, (size_t)length * sizeof *column) != 0))
      return false;
    before = row;
  }
  return true;
}

/* Outside its own aggregate a row is the plain product's, and it maps the coarse modes as the plain product would.
   `plain` is zero between rows. */
static bool row_is_smoothed(const Level *level, const Outcome *outcome, int32_t row, double *plain)
{
  const Sample *a = &level->matrix, *p = &outcome->prolongator;
  const int64_t modes              = level->modes;
  const double  factor             = -DAMPING / diagonal_of(a, row);
  double        wanted[MOST_MODES] = {0}, mapped[MOST_MODES] = {0};
  bool          right = true;
  for (int32_t k = a->row_start[row]; k < a->row_start[row + 1]; k++) {
    const int32_t column = a->column[k], aggregate = outcome->of_row[column];
    const double  weight = (column == row) + factor * a->value[k];
    for (int64_t m = 0; aggregate != NO_AGGREGATE && m < modes; m++) {
      plain[aggregate * modes + m] += weight * outcome->tentative[column * modes + m];
      wanted[m] += weight * level->near_null[column * modes + m];
    }
  }
  for (int32_t k = p->row_start[row]; k < p->row_start[row + 1]; k++) {
    right = right && (p->column[k] / modes == outcome->of_row[row] || are_close(1, &p->value[k], &plain[p->column[k]], ROUNDING));
    for (int64_t m = 0; m < modes; m++) mapped[m] += p->value[k] * outcome->coarse[p->column[k] * modes + m];
  }
  for (int32_t k = a->row_start[row]; k < a->row_start[row + 1]; k++)
    if (outcome->of_row[a->column[k]] != NO_AGGREGATE)
      memset(plain + outcome->of_row[a->column[k]] * modes, 0, (size_t)modes * sizeof *plain);
  return right && are_close(modes, mapped, wanted, ROUNDING);
}

bool prolongator_is_smoothed(const Level *level, const Outcome *outcome)
{
  double *plain = zeroed((size_t)outcome->prolongator.columns, sizeof *plain);
  bool    right = true;
  for (int32_t row = 0; right && row < level->matrix.rows; row++)
    right = outcome->of_row[row] == NO_AGGREGATE || row_is_smoothed(level, outcome, row, plain);
  free(plain);
  return right;
}

static Csr view_of(const Sample *sample)
{
  return (Csr){.rows      = sample->rows,
               .columns   = sample->columns,
               .entries   = entries_of(sample),
               .row_start = sample->row_start,
               .column    = sample->column,
               .value     = sample->value};
}

static bool is_same_matrix(const Csr *found, const Sample *wanted, const Sample *fine)
{
  double largest = 0;
  for (int32_t k = 0; k < entries_of(fine); k++) largest = fmax(largest, fabs(fine->value[k]));
  return found->rows == wanted->rows && found->entries == entries_of(wanted) &&
         memcmp(found->row_start, wanted->row_start, ((size_t)wanted->rows + 1) * sizeof(int32_t)) == 0 &&
         memcmp(found->column, wanted->column, (size_t)found->entries * sizeof(int32_t)) == 0 &&
         are_close(found->entries, found->value, wanted->value, ROUNDING * largest);
}

bool galerkin_matches_product(const Level *level, const Outcome *outcome)
{
  const Csr a = view_of(&level->matrix), p = view_of(&outcome->prolongator);
  Level     wanted = make_coarse_level(level, outcome);
  bool      right  = true;
  for (EsslaIsa isa = ESSLA_ISA_BASELINE; isa <= ESSLA_ISA_AVX512 && essla_cpu_has(isa); isa++) {
    Csr     coarse = {0};
    int64_t multiplications;
    for (int threads = 3; threads > 0; threads -= 2) {
      must(essla_cpu_multigrid.galerkin(&(Execution){threads, isa, NULL}, &a, &p, level->modes, &coarse, &multiplications));
      right = right && is_same_matrix(&coarse, &wanted.matrix, &level->matrix) && multiplications >= coarse.entries;
      memset((void *)coarse.value, 0xff, (size_t)coarse.entries * sizeof(double));
    }
    free((void *)coarse.row_start);
    free((void *)coarse.column);
    free((void *)coarse.value);
  }
  free_level(&wanted);
  return right;
}

bool outcomes_agree(const Level *level, const Outcome *a, const Outcome *b, double tolerance)
{
  const Sample *p = &a->prolongator, *q = &b->prolongator;
  const size_t  rows = (size_t)level->matrix.rows;
  if (a->count != b->count || memcmp(a->of_row, b->of_row, rows * sizeof(int32_t)) != 0) return false;
  return memcmp(p->row_start, q->row_start, (rows + 1) * sizeof(int32_t)) == 0 &&
         memcmp(p->column, q->column, (size_t)entries_of(p) * sizeof(int32_t)) == 0 &&
         are_close((int64_t)p->rows * level->modes, a->tentative, b->tentative, tolerance) &&
         are_close((int64_t)p->columns * level->modes, a->coarse, b->coarse, tolerance) &&
         are_close(entries_of(p), p->value, q->value, tolerance);
}
