/* The matrices. */
#include "coarsen.h"
#include <essla_product.h>

enum { CORNERS = 8, STENCIL = 27, AXES = 3, RIGID_MODES = 6, MOST_COMPONENTS = 7 };

typedef struct {
  double of[CORNERS][CORNERS][MOST_COMPONENTS][MOST_COMPONENTS];
} Element;

static Level make_level(int32_t rows, int32_t room, int32_t block, int32_t modes)
{
  const Sample matrix = {rows, rows, zeroed((size_t)rows + 1, sizeof(int32_t)), zeroed((size_t)room, sizeof(int32_t)),
                         zeroed((size_t)room, sizeof(double))};
  return (Level){matrix, {0}, block, modes, zeroed((size_t)rows * (size_t)modes, sizeof(double)), DEFAULT_STRENGTH_THRESHOLD};
}

/* Of one corner's derivative along axis i times another's along axis j. */
static double integral(const Box *box, int a, int i, int b, int j)
{
  double product = 1;
  for (int axis = 0; axis < AXES; axis++) {
    const double length = axis == 2 ? box->height : 1, slope_a = a >> axis & 1 ? 1 : -1, slope_b = b >> axis & 1 ? 1 : -1;
    if (axis == i) product *= axis == j ? slope_a * slope_b / length : slope_a / 2;
    else product *= axis == j ? slope_b / 2 : length * (3 + slope_a * slope_b) / 12;
  }
  return product;
}

static void fill_element(const Box *box, Element *element)
{
  for (int a = 0; a < CORNERS; a++)
    for (int b = 0; b < CORNERS; b++)
      for (int i = 0; i < box->block; i++)
        for (int j = 0; j < box->block; j++) {
          double sum = box->block == AXES ? integral(box, a, i, b, j) + integral(box, a, j, b, i) : 0;
          for (int axis = 0; i == j && axis < AXES; axis++) sum += integral(box, a, axis, b, axis);
          element->of[a][b][i][j] = sum;
        }
}

/* The sum over the elements that hold both points. */
static double box_entry(const Box *box, const Element *element, const int from[AXES], int i, const int to[AXES], int j)
{
  double sum = 0;
  for (int a = 0; a < CORNERS; a++) {
    int  b      = 0;
    bool shared = true;
    for (int axis = 0; axis < AXES; axis++) {
      const int origin = from[axis] - (a >> axis & 1), step = to[axis] - origin;
      shared = shared && origin >= 0 && origin < box->side - 1 && step >= 0 && step <= 1;
      b |= (step & 1) << axis;
    }
    if (shared) sum += element->of[a][b][i][j] * (from[2] - (a >> 2) >= box->side / 2 ? box->contrast : 1);
  }
  return sum;
}

static void set_modes(const Box *box, const int at[AXES], int component, double *modes)
{
  const double point[AXES] = {at[0], at[1], at[2] * box->height};
  modes[component]         = 1;
  if (box->block != AXES) return;
  modes[AXES + (component + 1) % AXES] = point[(component + 2) % AXES];
  modes[AXES + (component + 2) % AXES] = -point[(component + 1) % AXES];
}

Level make_box(Box box)
{
  const int32_t side = box.side, block = box.block, rows = side * side * side * block;
  const Level   level   = make_level(rows, rows * STENCIL * block, block, block == AXES ? RIGID_MODES : block);
  Element       element = {0};
  fill_element(&box, &element);
  for (int32_t row = 0, end = 0; row < rows; level.matrix.row_start[++row] = end) {
    const int node = row / block, from[AXES] = {node % side, node / side % side, node / side / side};
    set_modes(&box, from, row % block, level.near_null + (int64_t)row * level.modes);
    for (int point = 0; point < STENCIL; point++) {
      const int to[AXES] = {from[0] + point % 3 - 1, from[1] + point / 3 % 3 - 1, from[2] + point / 9 - 1};
      if (SMALLER(to[0], SMALLER(to[1], to[2])) < 0 || LARGER(to[0], LARGER(to[1], to[2])) >= side) continue;
      for (int j = 0; j < block; j++, end++) {
        level.matrix.column[end] = ((to[2] * side + to[1]) * side + to[0]) * block + j;
        level.matrix.value[end]  = box_entry(&box, &element, from, row % block, to, j);
      }
    }
  }
  return level;
}

/* A chain of leaves, each weakly tied to a hub in row 0. */
Level make_star(int32_t leaves)
{
  const Level   level  = make_level(leaves + 1, 5 * leaves + 1, 1, 1);
  const Sample *matrix = &level.matrix;
  const double  spoke  = 0.25;
  for (int32_t row = 0, end = 0; row <= leaves; matrix->row_start[++row] = end) {
    level.near_null[row] = 1;
    matrix->value[end++] = row ? -spoke : spoke * leaves;
    for (int32_t column = LARGER(row - 1, 1); column <= (row ? SMALLER(row + 1, leaves) : leaves); column++, end++) {
      matrix->column[end] = column;
      matrix->value[end]  = !row ? -spoke : column == row ? 2 + spoke : -1;
    }
  }
  return level;
}

static EsslaMatrix *wrap(const Sample *sample)
{
  EsslaMatrix *matrix;
  must(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix));
  must(essla_matrix_set_csr(matrix, sample->rows, sample->columns, sample->row_start, sample->column, sample->value));
  return matrix;
}

Level make_coarse_level(const Level *fine, const Outcome *outcome)
{
  const int32_t rows = outcome->prolongator.columns;
  EsslaMatrix  *a = wrap(&fine->matrix), *p = wrap(&outcome->prolongator);
  EsslaProduct *product;
  const void   *row_start, *column;
  void         *value;
  must(essla_product_create(ESSLA_PRODUCT_PTAP, a, p, NULL, &product));
  must(essla_product_compute(product, NULL));
  must(essla_product_get_csr(product, &row_start, &column, &value));
  const int32_t entries = ((const int32_t *)row_start)[rows];
  const Level   level   = make_level(rows, entries, fine->modes, fine->modes);
  memcpy(level.matrix.row_start, row_start, ((size_t)rows + 1) * sizeof(int32_t));
  memcpy(level.matrix.column, column, (size_t)entries * sizeof(int32_t));
  memcpy(level.matrix.value, value, (size_t)entries * sizeof(double));
  memcpy(level.near_null, outcome->coarse, (size_t)rows * (size_t)fine->modes * sizeof(double));
  essla_product_destroy(product);
  essla_matrix_destroy(a);
  essla_matrix_destroy(p);
  return level;
}

/* At random, off the diagonal. */
void remove_entries(Sample *matrix, double share)
{
  for (int32_t row = 0, k = 0, kept = 0; row < matrix->rows; matrix->row_start[++row] = kept)
    for (; k < matrix->row_start[row + 1]; k++) {
      matrix->column[kept] = matrix->column[k];
      matrix->value[kept]  = matrix->value[k];
      kept += matrix->column[k] == row || uniform() >= share;
    }
}

/* Its zeros stay stored, and its column stays as it is. */
void make_identity_row(Sample *matrix, int32_t row)
{
  for (int32_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++) matrix->value[k] = matrix->column[k] == row;
}

/* 1 stands in for a zero, as in the preconditioner. */
double diagonal_of(const Sample *matrix, int32_t row)
{
  for (int32_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++)
    if (matrix->column[k] == row && matrix->value[k] != 0) return matrix->value[k];
  return 1;
}

void free_matrix(Sample *matrix)
{
  free(matrix->row_start);
  free(matrix->column);
  free(matrix->value);
}

void free_level(Level *level)
{
  free_matrix(&level->matrix);
  free_matrix(&level->ghosts);
  free(level->near_null);
}
