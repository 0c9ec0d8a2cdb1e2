/* families NAME [FOLDER]: checks that a generator makes what docs/benchmarks.md says. NAME may also be repeat, refinement or errors. */
#include "../../bench/families/tetmesh.h"
#include "expect.h"

#include <math.h>
#include <omp.h>
#include <string.h>

enum { NONZEROS = 400000, TET_NONZEROS = 8000000 };

static int32_t row_length(const Csr *A, int32_t row)
{
  return A->row_start[row + 1] - A->row_start[row];
}

static double entry(const Csr *A, int32_t row, int32_t column)
{
  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++)
    if (A->column_index[k] == column) return A->values[k];
  return NAN;
}

static bool is_symmetric(const Csr *A)
{
  for (int32_t row = 0; row < A->rows; row++)
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++)
      if (entry(A, A->column_index[k], row) != A->values[k]) return false;
  return true;
}

static bool same(const Csr *A, const Csr *B)
{
  if (A->rows != B->rows || memcmp(A->row_start, B->row_start, (A->rows + 1) * sizeof(int32_t)) != 0) return false;
  for (int32_t k = 0; k < csr_nonzeros(A); k++)
    if (A->column_index[k] != B->column_index[k] || A->values[k] != B->values[k]) return false;
  return true;
}

static void expect_sorted(const Csr *A)
{
  EXPECT(A->row_start[0] == 0);
  for (int32_t row = 0; row < A->rows; row++) {
    EXPECT(row_length(A, row) >= 0);
    for (int32_t k = A->row_start[row], previous = -1; k < A->row_start[row + 1]; previous = A->column_index[k++])
      EXPECT(previous < A->column_index[k] && A->column_index[k] < A->columns && isfinite(A->values[k]));
  }
}

/* Weakly in every row and strictly in some: a connected symmetric matrix is then positive definite. */
static void expect_dominant(const Csr *A)
{
  int32_t strict_rows = 0;

  for (int32_t row = 0; row < A->rows; row++) {
    const double diagonal = entry(A, row, row);
    double       others   = -diagonal;

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) others += fabs(A->values[k]);
    EXPECT(diagonal > 0 && others <= diagonal * (1 + 1e-13));
    strict_rows += others < diagonal * (1 - 1e-5);
  }
  EXPECT(strict_rows > 0);
}

static void expect_blocks(const Csr *A, int size)
{
  EXPECT(A->rows % size == 0);
  for (int32_t row = 0; row < A->rows; row++) {
    const int32_t *columns = A->column_index + A->row_start[row], *top = A->column_index + A->row_start[row - row % size];

    EXPECT(row_length(A, row) == row_length(A, row - row % size) && row_length(A, row) % size == 0);
    for (int32_t k = 0; k < row_length(A, row); k++) EXPECT(columns[k] == top[k - k % size] / size * size + k % size);
  }
}

static int compare_values(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Nothing for a dictionary or a narrower type to exploit, beyond the pairs that symmetry makes. Sorts the values. */
static void expect_full_precision(Csr *A, bool symmetric)
{
  const int32_t count    = csr_nonzeros(A);
  int32_t       distinct = 0, singles = 0;

  qsort(A->values, count, sizeof(double), compare_values);
  for (int32_t k = 0; k < count; k++) {
    distinct += k == 0 || A->values[k] != A->values[k - 1];
    singles += (float)A->values[k] == A->values[k];
  }
  EXPECT(distinct >= (symmetric ? 0.5 : 0.999) * count && singles < 1e-4 * count);
}

static int32_t longest_row(const Csr *A)
{
  int32_t longest = 0;

  for (int32_t row = 0; row < A->rows; row++) longest = row_length(A, row) > longest ? row_length(A, row) : longest;
  return longest;
}

/* The standard deviation of the counts of entries in the rows, or in the columns, over their mean. */
static double unevenness(const Csr *A, bool of_columns)
{
  int32_t     *counts  = calloc(A->rows, sizeof *counts);
  const double mean    = (double)csr_nonzeros(A) / A->rows;
  double       squares = 0;

  EXPECT(counts && A->rows == A->columns);
  for (int32_t row = 0; row < A->rows; row++)
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) counts[of_columns ? A->column_index[k] : row]++;
  for (int32_t i = 0; i < A->rows; i++) squares += (counts[i] - mean) * (counts[i] - mean);
  free(counts);
  return sqrt(squares / A->rows) / mean;
}

static void expect_stencil(const Csr *A, int points, int unknowns)
{
  const int32_t side = (int32_t)round(cbrt((double)A->rows / unknowns)), line = 3 * side - 2;

  EXPECT(side * side * side * unknowns == A->rows && longest_row(A) == points * unknowns);
  EXPECT(csr_nonzeros(A) == (points == 7 ? side * side * (7 * side - 6) : line * line * line * unknowns * unknowns));
  expect_dominant(A);
}

static void expect_laplacian(const Csr *A)
{
  for (int32_t row = 0; row < A->rows; row++)
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) EXPECT(A->values[k] == (A->column_index[k] == row ? 6 : -1));
}

static void expect_mesh(const Csr *A)
{
  int32_t shifted_copies = 0;

  EXPECT(fabs((double)csr_nonzeros(A) / A->rows - 15) < 1 && unevenness(A, false) > 0.1);
  expect_dominant(A);
  for (int32_t row = 1; row < A->rows; row++) {
    bool copy = row_length(A, row) == row_length(A, row - 1);

    for (int32_t k = A->row_start[row]; copy && k < A->row_start[row + 1]; k++)
      copy = A->column_index[k] == A->column_index[k - row_length(A, row)] + 1;
    shifted_copies += copy;
  }
  EXPECT(shifted_copies < 0.01 * A->rows); /* on a stencil, nearly every row is one */
}

/* Merging repeated edges thins out the first quadrant most, so the shares are near those of the draw. */
static void expect_rmat(const Csr *A)
{
  const double shares[2][2] = {{0.57, 0.19}, {0.19, 0.05}};
  int32_t      counts[2][2] = {{0}};

  for (int32_t row = 0; row < A->rows; row++)
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) counts[2 * row / A->rows][2 * A->column_index[k] / A->columns]++;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++) EXPECT(fabs((double)counts[i][j] / csr_nonzeros(A) - shares[i][j]) < 0.02);
  EXPECT(csr_nonzeros(A) > 14 * A->rows && csr_nonzeros(A) < 16 * A->rows);
  EXPECT(unevenness(A, false) > 3 && unevenness(A, true) > 3);
}

static void expect_pruned(const Csr *A)
{
  EXPECT(fabs((double)csr_nonzeros(A) / A->rows / A->columns - 0.1) < 0.01);
  EXPECT(unevenness(A, false) > 0.4 && unevenness(A, true) > 0.4); /* an even draw gives 0.07 */
}

/* The energy u' A u of the displacement u = G p + 1 at each point p, and the largest force over the stiffness that gave it. */
static double strain_energy(const Csr *A, const TetMesh *mesh, const double G[3][3], double *force)
{
  double *u = calloc(A->rows, sizeof *u), energy = 0;

  EXPECT(u);
  for (int32_t row = 0; row < A->rows; row++) {
    const double *p = mesh->point[row / 3], *g = G[row % 3];

    u[row] = g[0] * p[0] + g[1] * p[1] + g[2] * p[2] + 1;
  }
  *force = 0;
  for (int32_t row = 0; row < A->rows; row++) {
    double sum = 0;

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) sum += A->values[k] * u[A->column_index[k]];
    energy += u[row] * sum;
    *force = fmax(*force, fabs(sum) / entry(A, row, row));
  }
  free(u);
  return energy;
}

static void expect_elasticity(const Csr *A, const FamilyRequest *request)
{
  const double volume = 0.19901175413684793, young = 1, poisson = 0.3; /* the volume is from the mesh's manifest */
  const double rotation[3][3] = {{0, 1, -2}, {-1, 0, 3}, {2, -3, 0}}, tension[3][3] = {{1, 0, 0}, {0, -poisson, 0}, {0, 0, -poisson}};
  TetMesh      mesh;
  double       force;
  int32_t      bandwidth = 0;

  EXPECT(!tetmesh_for_request(request, &mesh) && 3 * mesh.nodes == A->rows && mesh.cells == 8 * 40144);
  strain_energy(A, &mesh, rotation, &force);
  EXPECT(force < 1e-12);
  EXPECT(fabs(strain_energy(A, &mesh, tension, &force) - young * volume) < 1e-9 && force > 1e-4);
  for (int32_t row = 0; row < A->rows; row++) bandwidth = (int32_t)fmax(bandwidth, row - A->column_index[A->row_start[row]]);
  EXPECT(bandwidth < A->rows / 20);
  tetmesh_free(&mesh);
}

/* A rotation strains only the cells at the clamped bottom, and the centre is soft. */
static void expect_clamped_cube(const Csr *A, const FamilyRequest *request)
{
  const int32_t side = (int32_t)round(cbrt(A->rows / 3.0)), layer = 3 * side * side;
  const int32_t centre = side / 2 * (layer + 3 * side + 3), stiff = 2 * layer + 3 * side + 3;
  double       *point, most[2]                                    = {0, 0};

  EXPECT(!ex56_family.locate(request, &point));
  for (int32_t row = layer; row < A->rows; row++) {
    double force = 0;

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const int32_t column = A->column_index[k], axis = column % 3;

      force += A->values[k] * (axis == 0 ? point[column + 1] : axis == 1 ? -point[column - 1] : 0);
    }
    most[row >= 2 * layer] = fmax(most[row >= 2 * layer], fabs(force));
  }
  EXPECT(most[0] > 0.1 && most[1] < 1e-14);
  EXPECT(entry(A, 0, 0) > 0 && entry(A, 0, layer) == 0 && fabs(entry(A, centre, centre) / entry(A, stiff, stiff) - 1e-3) < 1e-15);
  free(point);
}

/* Two cells that share a face, cut in three: shared points must be made once. A cell has 20 and a face 10. */
static void expect_conforming_refinement(void)
{
  double        points[5][3]  = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}};
  int32_t       corners[2][4] = {{0, 1, 2, 3}, {4, 3, 1, 2}};
  const TetMesh coarse        = {5, 2, points, corners};
  TetMesh       fine;

  EXPECT(!tetmesh_refine(&coarse, 3, &fine) && fine.cells == 2 * 27 && fine.nodes == 2 * 20 - 10);
  tetmesh_free(&fine);
}

static void expect_seeded(const Family *family, FamilyRequest request, const Csr *A, bool random)
{
  Csr other;

  omp_set_num_threads(3);
  EXPECT(!family->generate(&request, &other) && same(A, &other));
  csr_free(&other);
  request.seed++;
  if (random) EXPECT(!family->generate(&request, &other) && !same(A, &other));
  csr_free(&other);
}

static void check_family(const char *name, const char *folder)
{
  const Family *family = family_find(name);
  const bool    tet = !strcmp(name, "tet"), lap7 = !strcmp(name, "lap7"), ex56 = !strcmp(name, "ex56"), random = !tet && !lap7 && !ex56;
  const FamilyRequest request = {tet ? TET_NONZEROS : NONZEROS, 7, folder};
  Csr                 A;

  omp_set_num_threads(1);
  EXPECT(family && !family_generate(name, &request, &A));
  EXPECT(fabs((double)csr_nonzeros(&A) / (double)request.nonzeros - 1) < 0.25);
  expect_sorted(&A);
  expect_blocks(&A, family->block_size);
  EXPECT(is_symmetric(&A) == (family->group == GROUP_PDE) && csr_is_symmetric(&A) == (family->group == GROUP_PDE));
  expect_seeded(family, request, &A, random);
  if (tet) expect_elasticity(&A, &request);
  else if (ex56) expect_clamped_cube(&A, &request);
  else if (!strcmp(name, "mesh")) expect_mesh(&A);
  else if (!strcmp(name, "rmat")) expect_rmat(&A);
  else if (!strcmp(name, "pruned")) expect_pruned(&A);
  else expect_stencil(&A, lap7 ? 7 : 27, family->block_size);
  if (lap7) expect_laplacian(&A);
  if (random) expect_full_precision(&A, family->group == GROUP_PDE);
  csr_free(&A);
}

static void check_repeat(void)
{
  const Csr block = {3, 4, (int32_t[]){0, 2, 2, 3}, (int32_t[]){0, 3, 1}, (double[]){1, -2, 4}};
  Csr       A;

  EXPECT(!family_repeat(&block, &(FamilyRequest){100, 1, NULL}, &A));
  EXPECT(A.rows == 34 * 3 && A.columns == 34 * 4 && csr_nonzeros(&A) == 34 * 3);
  expect_sorted(&A);
  for (int32_t copy = 0; copy < 34; copy++) {
    const double factor = entry(&A, 3 * copy, 4 * copy);

    EXPECT(entry(&A, 3 * copy, 4 * copy + 3) == -2 * factor && entry(&A, 3 * copy + 2, 4 * copy + 1) == 4 * factor);
    EXPECT((float)factor != factor && (copy == 0 || factor != A.values[0]));
  }
  csr_free(&A);
}

static bool refused(const char *error, const char *cause)
{
  return error && strstr(error, cause);
}

static void check_errors(void)
{
  const Csr lower = {2, 2, (int32_t[]){0, 1, 3}, (int32_t[]){0, 0, 1}, (double[]){1, 1, 1}};
  Csr       A;

  EXPECT(refused(family_generate("lap9", &(FamilyRequest){100, 1, NULL}, &A), "no such family"));
  EXPECT(refused(family_generate("lap7", &(FamilyRequest){0, 1, NULL}, &A), "positive"));
  EXPECT(refused(family_generate("lap7", &(FamilyRequest){INT64_MAX, 1, NULL}, &A), "too large"));
  EXPECT(refused(family_generate("tet", &(FamilyRequest){100, 1, NULL}, &A), "folder"));
  EXPECT(refused(family_generate("tet", &(FamilyRequest){100, 1, "absent"}, &A), "cannot open"));
  EXPECT(refused(family_repeat(&(Csr){1, 1, (int32_t[]){0, 0}, NULL, NULL}, &(FamilyRequest){100, 1, NULL}, &A), "no entries"));
  EXPECT(!A.row_start && !csr_is_symmetric(&lower));
}

int main(int argc, char **argv)
{
  EXPECT(argc > 1);
  if (!strcmp(argv[1], "repeat")) check_repeat();
  else if (!strcmp(argv[1], "errors")) check_errors();
  else if (!strcmp(argv[1], "refinement")) expect_conforming_refinement();
  else check_family(argv[1], argv[2]);
  return EXIT_SUCCESS;
}
