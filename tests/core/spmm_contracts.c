/* What products with dense matrices promise, beyond right answers. */
#include "core/names.h"
#include "core/scalar.h"
#include "dense.h"
#include "samples.h"
#include <stdlib.h>

static const Placement BY_ROWS = {ESSLA_ROW_MAJOR, 0, 0}, BY_COLUMNS = {ESSLA_COLUMN_MAJOR, 0, 0};

typedef struct {
  Sample  sample;
  Subject subject;
  Operand x, y;
} Fixture;

static void set_up(Fixture *fixture, const char *name, EsslaScalarType scalar, int columns, Placement placement)
{
  fixture->sample  = make_sample(name, VALUES_NONSYMMETRIC);
  fixture->subject = make_typed_subject(&fixture->sample, scalar);
  fixture->x       = make_operand(scalar, fixture->sample.columns, columns, placement, true);
  fixture->y       = make_operand(scalar, fixture->sample.rows, columns, placement, true);
}

static void tear_down(Fixture *fixture)
{
  free_operand(&fixture->x);
  free_operand(&fixture->y);
  free_subject(&fixture->subject);
  free_sample(&fixture->sample);
}

static EsslaStatus multiply_these(const Fixture *fixture, EsslaDense x, EsslaDense y)
{
  return essla_matrix_multiply_dense(fixture->subject.matrix, ESSLA_NORMAL, &x, ESSLA_OVERWRITE, &y);
}

static void multiply_own(const Fixture *fixture)
{
  must(multiply_these(fixture, fixture->x.dense, fixture->y.dense));
}

static void prepare(const Fixture *fixture)
{
  must(essla_matrix_prepare_dense(fixture->subject.matrix, ESSLA_NORMAL, &fixture->x.dense, &fixture->y.dense));
}

static int64_t count(const Fixture *fixture, EsslaCount which)
{
  return count_of(&fixture->subject, ESSLA_NORMAL, which);
}

static bool is_bad(EsslaStatus status, const char *cause)
{
  return refused(status, ESSLA_ERROR_ARGUMENT, cause);
}

static void test_bad_operands(void)
{
  Fixture f;
  set_up(&f, "narrow", ESSLA_SCALAR_FLOAT32, 8, BY_ROWS);
  EsslaMatrix     *matrix = f.subject.matrix;
  const EsslaDense x = f.x.dense, y = f.y.dense;
  expect(is_bad(multiply_these(&f, (EsslaDense){x.values, 249, 8, 8, x.layout}, y), "row 249 is missing"), "too few rows in X");
  expect(is_bad(multiply_these(&f, x, (EsslaDense){y.values, 1022, 8, 8, y.layout}), "row 1021 is one too many"), "too many rows in Y");
  expect(is_bad(multiply_these(&f, (EsslaDense){x.values, 250, 7, 8, x.layout}, y), "has 7 columns"), "different column counts");
  expect(is_bad(multiply_these(&f, (EsslaDense){x.values, 250, 8, 7, x.layout}, y), "row 0 runs into row 1"), "a short stride");
  expect(is_bad(multiply_these(&f, (EsslaDense){x.values, 250, -1, 8, x.layout}, y), "250 x -1"), "a negative size");
  expect(is_bad(multiply_these(&f, (EsslaDense){x.values, 250, 8, 8, (EsslaLayout)2}, y), "layout 2"), "an unknown layout");
  expect(is_bad(multiply_these(&f, (EsslaDense){NULL, 250, 8, 8, x.layout}, y), "NULL"), "no values");
  expect(is_bad(multiply_these(&f, (EsslaDense){(char *)x.values + 2, 250, 8, 8, x.layout}, y), "aligned"), "misaligned values");
  expect(is_bad(multiply_these(&f, (EsslaDense){(float *)y.values + 80, 250, 8, 8, x.layout}, y), "overlaps"), "X inside Y");
  expect(is_bad(essla_matrix_multiply_dense(matrix, ESSLA_TRANSPOSE, &x, ESSLA_ADD, &y), "1021 rows"), "operands of the other operation");
  expect(is_bad(essla_matrix_sample_product(matrix, &x, &y, f.subject.value), "`left` has 250 rows"), "SDDMM with its sides swapped");
  expect(is_bad(essla_matrix_sample_product(matrix, &y, &x, y.values), "overlaps"), "SDDMM into an operand");
  expect(is_bad(essla_matrix_set_panel_rows(matrix, 48), "power of two") &&
             is_bad(essla_matrix_set_pass_columns(matrix, -8), "power of two"),
         "a tiling that is no power of two");
  expect(is_bad(essla_matrix_set_expected_products(matrix, -1), "-1"), "a negative number of products");

  const int32_t outside = 250;
  copy_bytes(f.subject.column + f.sample.row_start[700], &outside, sizeof outside);
  expect(is_bad(essla_matrix_set_csr(matrix, 1021, 250, f.subject.row_start, f.subject.column, f.subject.value), "row 700"),
         "an index out of range, in fp32");
  expect(is_untouched(&f.y), "refused calls leave Y alone");
  tear_down(&f);

  if (device == ESSLA_DEVICE_CPU)
    expect(refused(essla_matrix_create(device, ESSLA_INDEX_INT32, ESSLA_SCALAR_BFLOAT16, &matrix), ESSLA_ERROR_UNSUPPORTED, "bfloat16"),
           "bfloat16 on the CPU");
}

static void test_blocks_of_one_array(void)
{
  Fixture f;
  set_up(&f, "scattered", ESSLA_SCALAR_FLOAT64, 16, BY_ROWS);
  double *both = f.x.dense.values;
  must(essla_matrix_set_check(f.subject.matrix, ESSLA_CHECK_RESULTS));
  const EsslaDense x = {both, 3001, 8, 16, ESSLA_ROW_MAJOR};
  expect(multiply_these(&f, x, (EsslaDense){both + 8, 3001, 8, 16, ESSLA_ROW_MAJOR}) == ESSLA_OK, "X and Y side by side in one array");
  expect(is_bad(multiply_these(&f, x, (EsslaDense){both + 7, 3001, 8, 16, ESSLA_ROW_MAJOR}), "overlaps"), "X and Y share one column");
  tear_down(&f);
}

static void test_kind(const char *name, EsslaKernel forced, EsslaCount kind, const char *word)
{
  Fixture f;
  set_up(&f, name, ESSLA_SCALAR_FLOAT64, 32, BY_ROWS);
  must(essla_matrix_set_kernel(f.subject.matrix, forced));
  prepare(&f);
  int64_t total = 0;
  for (EsslaCount each = ESSLA_COUNT_SPMM_DIAGONAL_ENTRIES; each <= ESSLA_COUNT_SPMM_LIGHT_ENTRIES; each++) total += count(&f, each);
  expect(total == entries_of(&f.sample) && 2 * count(&f, kind) > total && description_has(&f.subject, word),
         "%s, with kernel %s, is mostly %s", name, essla_kernel_names[forced], word);
  tear_down(&f);
}

static void test_reordering(void)
{
  Fixture f;
  set_up(&f, "large shuffled groups", ESSLA_SCALAR_FLOAT64, 32, BY_ROWS);
  EsslaMatrix *matrix = f.subject.matrix;
  must(essla_matrix_set_pack(matrix, ESSLA_PACK_ALWAYS));
  multiply_own(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_REORDERED_ROWS) == 0, "one product does not repay reordering");
  must(essla_matrix_set_expected_products(matrix, 100000));
  expect(spmm_is_right(&f.subject, (Trial){.columns = 32}) && count(&f, ESSLA_COUNT_SPMM_REORDERED_ROWS) == f.sample.rows &&
             description_has(&f.subject, "reordered by similarity"),
         "many expected products do, and the order stays hidden");
  multiply_own(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_ANALYSES) == 2, "reordering is tried once");
  must(essla_matrix_set_reorder(matrix, ESSLA_REORDER_NEVER));
  prepare(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_REORDERED_ROWS) == 0, "reordering can be switched off");
  tear_down(&f);

  set_up(&f, "unsorted with repeats", ESSLA_SCALAR_FLOAT64, 32, BY_ROWS);
  prepare(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_REORDERED_ROWS) == 0, "a band keeps its order");
  tear_down(&f);
}

static void test_payback(void)
{
  Fixture f;
  set_up(&f, "tiny", ESSLA_SCALAR_FLOAT64, 8, BY_ROWS);
  for (int product = 0; product < 1000; product++) multiply_own(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS) == 1000 && description_has(&f.subject, "too small"), "a tiny matrix stays in place");
  tear_down(&f);

  set_up(&f, "stencil", ESSLA_SCALAR_FLOAT64, 8, BY_ROWS);
  must(essla_matrix_set_kernel(f.subject.matrix, ESSLA_KERNEL_DIAGONAL));
  multiply_own(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_ANALYSES) == 0, "one narrow product runs in place");
  prepare(&f);
  must(essla_matrix_set_pack(f.subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_values(f.subject.matrix, f.subject.value));
  multiply_own(&f);
  multiply_own(&f);
  expect(count(&f, ESSLA_COUNT_SPMM_ANALYSES) == 1 && count(&f, ESSLA_COUNT_SPMM_LOADS) == 2 && count(&f, ESSLA_COUNT_ANALYSES) == 1,
         "new values are loaded once, and not analysed");
  tear_down(&f);
}

/* The same bits on every run, a bounded workspace, and no stale values even after a write that nobody announced. */
static void test_repeated_products(const char *name, EsslaScalarType scalar, Placement placement, EsslaPack pack)
{
  Fixture f;
  set_up(&f, name, scalar, 24, placement);
  const char *type = essla_scalar_names[scalar], *when = essla_pack_names[pack];
  must(essla_matrix_set_threads(f.subject.matrix, 3));
  must(essla_matrix_set_pack(f.subject.matrix, pack));
  bool same = true;
  for (int run = 0; run < 6; run++) {
    if (run % 2 == 0) {
      must(essla_matrix_set_csr(f.subject.matrix, f.sample.rows, f.sample.columns, f.subject.row_start, f.subject.column, f.subject.value));
      prepare(&f);
    }
    multiply_own(&f);
    if (run == 0) copy_bytes(f.y.host, f.y.memory, f.y.count * (size_t)scalar_bytes(scalar));
    same &= is_untouched(&f.y);
  }
  expect(same, "%s, %s, pack %s: the same bits", name, type, when);
  expect(count(&f, ESSLA_COUNT_SPMM_WORKSPACE_BYTES) <= (int64_t)(f.x.count + f.y.count) * scalar_bytes(scalar),
         "%s, %s, pack %s: the workspace is no larger than the operands", name, type, when);
  fill_values(&f.sample, VALUES_SYMMETRIC);
  write_values(&f.subject);
  expect(spmm_is_right(&f.subject, (Trial){.columns = 24, .x = placement, .y = placement, .update = ESSLA_ADD}),
         "%s, %s, pack %s: an unannounced write is noticed", name, type, when);
  tear_down(&f);
}

static void test_verification(void)
{
  Fixture f;
  set_up(&f, "stencil", ESSLA_SCALAR_FLOAT64, 12, BY_COLUMNS);
  must(essla_matrix_set_check(f.subject.matrix, ESSLA_CHECK_RESULTS));
  prepare(&f);
  expect(spmm_is_right(&f.subject, (Trial){.columns = 12, .update = ESSLA_ADD}) && sddmm_is_right(&f.subject, (Trial){.columns = 12}),
         "verification passes right results");
  f.sample.value[f.sample.row_start[4000]] += 1;
  write_values(&f.subject);
  expect(refused(multiply_these(&f, f.x.dense, f.y.dense), ESSLA_ERROR_VERIFY, "row 4000"), "verification finds one stale value");
  tear_down(&f);
}

/* As in training: the sampled product becomes the matrix's values. */
static void test_sampling_into_the_matrix(void)
{
  Fixture f;
  set_up(&f, "pruned", ESSLA_SCALAR_FLOAT64, 16, BY_ROWS);
  must(essla_matrix_set_pack(f.subject.matrix, ESSLA_PACK_ALWAYS));
  multiply_own(&f);
  must(essla_matrix_sample_product(f.subject.matrix, &f.y.dense, &f.x.dense, f.subject.value));
  copy_bytes(f.sample.value, f.subject.value, (size_t)entries_of(&f.sample) * sizeof(double));
  expect(spmm_is_right(&f.subject, (Trial){.columns = 16}) && count(&f, ESSLA_COUNT_SPMM_LOADS) == 2, "SDDMM into the matrix reloads it");
  tear_down(&f);
}

static void test_vectors_in_fp32(void)
{
  Fixture f;
  set_up(&f, "power law", ESSLA_SCALAR_FLOAT32, 1, BY_COLUMNS);
  Operand z = make_operand(ESSLA_SCALAR_FLOAT32, f.sample.rows, 1, BY_COLUMNS, false);
  must(essla_matrix_prepare(f.subject.matrix, ESSLA_NORMAL));
  must(essla_matrix_multiply(f.subject.matrix, ESSLA_NORMAL, f.x.memory, f.y.memory, z.memory));
  copy_bytes(z.host, z.memory, z.count * sizeof(float));
  const bool kept = is_untouched(&f.y);
  must(essla_matrix_multiply_dense(f.subject.matrix, ESSLA_NORMAL, &f.x.dense, ESSLA_ADD, &f.y.dense));
  copy_bytes(z.memory, f.y.memory, z.count * sizeof(float));
  expect(kept && is_untouched(&z), "an fp32 vector product is that with one column");
  free_operand(&z);
  tear_down(&f);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  test_bad_operands();
  test_blocks_of_one_array();
  test_kind("stencil", ESSLA_KERNEL_DIAGONAL, ESSLA_COUNT_SPMM_DIAGONAL_ENTRIES, "  diagonal ");
  test_kind("3 x 3 blocks", ESSLA_KERNEL_BLOCK, ESSLA_COUNT_SPMM_BLOCK_ENTRIES, "  block ");
  if (device == ESSLA_DEVICE_CPU) { /* on a GPU, the launches decide for matrices this small */
    test_kind("3 x 3 blocks", ESSLA_KERNEL_AUTO, ESSLA_COUNT_SPMM_BLOCK_ENTRIES, "  block ");
    test_kind("wide", ESSLA_KERNEL_AUTO, ESSLA_COUNT_SPMM_LIGHT_ENTRIES, "  light ");
  }
  test_kind("pruned", ESSLA_KERNEL_SLICED, ESSLA_COUNT_SPMM_HEAVY_ENTRIES, "  heavy ");
  test_kind("pruned", ESSLA_KERNEL_BALANCED, ESSLA_COUNT_SPMM_LIGHT_ENTRIES, "  light ");
  test_kind("nearly full", ESSLA_KERNEL_DENSE, ESSLA_COUNT_SPMM_DENSE_ENTRIES, "  dense ");
  test_reordering();
  test_payback();
  static const char *const names[] = {"stencil", "broken blocks", "one split row", "power law", "pruned", "nearly full", "tiny"};
  for (int n = 0; n < (int)(sizeof names / sizeof *names); n++)
    for (int variant = 0; variant < 4; variant++)
      test_repeated_products(names[n], variant < 3 ? ESSLA_SCALAR_FLOAT64 : ESSLA_SCALAR_FLOAT32, (n + variant) % 2 ? BY_ROWS : BY_COLUMNS,
                             variant ? ESSLA_PACK_ALWAYS : ESSLA_PACK_NEVER);
  test_verification();
  test_sampling_into_the_matrix();
  test_vectors_in_fp32();
  return finish_tests();
}
