/* SpMM and SDDMM against plain products: every pattern, scalar type, instruction set and kernel, each with operands of a shape
   drawn from a fixed sequence. */
#include "core/csr.h"
#include "core/names.h"
#include "dense.h"
#include "real.h"
#include "samples.h"

/* Of one trial, in multiplications plus the operands' scalars. It keeps the plain products quick. */
enum { MOST_WORK = 1500000 };

static int draw(int choices)
{
  return (int)(uniform() * choices);
}

static Placement draw_placement(void)
{
  static const int gaps[] = {0, 0, 0, 1, 3, 8};
  return (Placement){(EsslaLayout)draw(2), gaps[draw(6)], draw(4) == 0};
}

static Trial draw_trial(const Sample *sample)
{
  static const int counts[] = {1, 2, 3, 4, 5, 7, 8, 8, 9, 12, 16, 17, 24, 31, 32, 32, 33, 40, 64, 65, 100, 128, 257, 1024};
  const int64_t    work     = (int64_t)entries_of(sample) + 4 * ((int64_t)sample->rows + sample->columns);
  int              choices  = sizeof counts / sizeof *counts;
  while (choices > 9 && counts[choices - 1] * work > MOST_WORK) choices--;
  Trial trial    = {.operation = draw(4) == 0 ? ESSLA_TRANSPOSE : ESSLA_NORMAL};
  trial.columns  = counts[draw(choices)];
  trial.x        = draw_placement();
  trial.y        = draw(2) ? trial.x : draw_placement();
  trial.update   = draw(3) == 0 ? ESSLA_ADD : ESSLA_OVERWRITE;
  trial.infinite = draw(3) == 0;
  return trial;
}

static void draw_settings(const Subject *subject)
{
  must(essla_matrix_set_threads(subject->matrix, 1 + draw(3)));
  must(essla_matrix_set_reorder(subject->matrix, (EsslaReorder)draw(3)));
  must(essla_matrix_set_panel_rows(subject->matrix, draw(2) ? 0 : 8 << draw(8)));
  must(essla_matrix_set_pass_columns(subject->matrix, draw(2) ? 0 : 2 << draw(8)));
}

/* With new values before each product but the first, if the sample may change. */
static bool products_are_right(const Subject *subject, Sample *changing, int products)
{
  bool right = true;
  draw_settings(subject);
  for (int product = 0; product < products; product++) {
    if (changing && product > 0) {
      fill_values(changing, (Values)draw(subject->scalar == ESSLA_SCALAR_FLOAT64 ? VALUE_KINDS : VALUES_BEYOND_FP32));
      write_values(subject);
      must(essla_matrix_set_values(subject->matrix, subject->value));
    }
    right &= spmm_is_right(subject, draw_trial(subject->sample));
  }
  return right;
}

static void test_sample(const char *name, const Sample *sample, Sample *changing, EsslaScalarType scalar)
{
  Subject subject = make_typed_subject(sample, scalar);
  /* A GPU has one instruction set to the CPU's three. */
  const int products = device == ESSLA_DEVICE_CPU ? 2 : 4;
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);) {
    const char *type = essla_scalar_names[scalar], *set = essla_isa_names[isa];
    must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_NEVER));
    expect(products_are_right(&subject, NULL, products), "%s, %s, %s, in place", name, type, set);
    expect(sddmm_is_right(&subject, draw_trial(sample)), "%s, %s, %s, sampled", name, type, set);
    must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
    for (EsslaKernel kernel = ESSLA_KERNEL_AUTO; kernel <= ESSLA_KERNEL_DENSE; kernel++) {
      const bool structured = kernel == ESSLA_KERNEL_DIAGONAL || kernel == ESSLA_KERNEL_BLOCK;
      if (structured && scalar != ESSLA_SCALAR_FLOAT64) continue;
      must(essla_matrix_set_kernel(subject.matrix, kernel));
      expect(products_are_right(&subject, changing, products), "%s, %s, %s, kernel %s", name, type, set, essla_kernel_names[kernel]);
    }
  }
  free_subject(&subject);
}

static EsslaScalarType last_scalar(void)
{
  return device == ESSLA_DEVICE_CPU ? ESSLA_SCALAR_FLOAT32 : ESSLA_SCALAR_BFLOAT16;
}

static void test_pattern(const Pattern *pattern)
{
  for (EsslaScalarType scalar = ESSLA_SCALAR_FLOAT64; scalar <= last_scalar(); scalar++) {
    Sample sample = make_sample(pattern->name, VALUES_NONSYMMETRIC);
    test_sample(pattern->name, &sample, &sample, scalar);
    free_sample(&sample);
  }
}

/* The tiles that are shared with vector products, in each coding and each layout. */
static void test_codings(const char *name, EsslaCount kind)
{
  Sample  sample  = make_sample(name, VALUES_NONSYMMETRIC);
  Subject subject = make_subject(&sample);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_kernel(subject.matrix, kind == ESSLA_COUNT_SPMM_BLOCK_ENTRIES ? ESSLA_KERNEL_BLOCK : ESSLA_KERNEL_DIAGONAL));
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);)
    for (Values values = VALUES_CONSTANT; values < VALUE_KINDS; values++) {
      fill_values(&sample, values);
      write_values(&subject);
      must(essla_matrix_set_values(subject.matrix, subject.value));
      bool right = true;
      for (EsslaLayout layout = ESSLA_ROW_MAJOR; layout <= ESSLA_COLUMN_MAJOR; layout++)
        right &= spmm_is_right(&subject,
                               (Trial){.columns = 8 + 5 * draw(2), .x = {.layout = layout}, .y = {.layout = layout}, .infinite = true});
      expect(right && count_of(&subject, ESSLA_NORMAL, kind) > 0, "%s keeps its tiles, %s, values of kind %d", name, essla_isa_names[isa],
             values);
    }
  free_subject(&subject);
  free_sample(&sample);
}

/* Each size of block has a kernel for few columns, and one for many whose rows are aligned. */
static void test_block_size(int size)
{
  char name[] = "? x ? blocks";
  name[0] = name[4] = (char)('0' + size);
  Sample  sample    = make_sample(name, VALUES_NONSYMMETRIC);
  Subject subject   = make_subject(&sample);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_kernel(subject.matrix, ESSLA_KERNEL_BLOCK));
  for (int columns = 5; columns <= 40; columns += 35) {
    const bool right =
        spmm_is_right(&subject, (Trial){.columns = columns, .x = {.layout = ESSLA_ROW_MAJOR}, .y = {.layout = ESSLA_ROW_MAJOR}});
    expect(right && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_SPMM_BLOCK_ENTRIES) > 0, "%s, %d columns", name, columns);
  }
  free_subject(&subject);
  free_sample(&sample);
}

/* A GPU has a kernel for each type, for short and tall panels, and for few and many columns. The draws may miss one. */
static void test_heavy_panels(EsslaScalarType scalar)
{
  enum { WIDEST_PASS = 64 };
  Sample  sample  = make_sample("pruned", VALUES_NONSYMMETRIC);
  Subject subject = make_typed_subject(&sample, scalar);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_kernel(subject.matrix, ESSLA_KERNEL_SLICED));
  must(essla_matrix_set_pass_columns(subject.matrix, WIDEST_PASS));
  for (int rows = 64; rows <= 128; rows *= 2) {
    must(essla_matrix_set_panel_rows(subject.matrix, rows));
    for (int columns = WIDEST_PASS / 4; columns <= WIDEST_PASS; columns *= 2) {
      const bool right = spmm_is_right(&subject, (Trial){.columns = columns, .x = draw_placement(), .y = draw_placement()});
      expect(right && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_SPMM_HEAVY_ENTRIES) > 0 &&
                 count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_SPMM_PANEL_ROWS) == rows,
             "heavy panels of %d rows, %s, %d columns", rows, essla_scalar_names[scalar], columns);
    }
  }
  free_subject(&subject);
  free_sample(&sample);
}

/* The CPU writes a Y of 8 MB past the caches, in whole cache lines wherever they lie. */
static void test_large_result(const char *name, EsslaScalarType scalar, EsslaOperation operation, EsslaKernel kernel)
{
  Sample    sample  = make_sample(name, VALUES_NONSYMMETRIC);
  Subject   subject = make_typed_subject(&sample, scalar);
  const int rows    = operation == ESSLA_NORMAL ? sample.rows : sample.columns;
  const int columns = (int)round_up((8 << 20) / (rows * scalar_bytes(scalar)) + 1, 16);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_kernel(subject.matrix, kernel));
  must(essla_matrix_set_threads(subject.matrix, 2));
  for (EsslaLayout layout = ESSLA_ROW_MAJOR; layout <= ESSLA_COLUMN_MAJOR; layout++)
    for (int offset = 0; offset < 2; offset++) {
      const Placement placement = {layout, 0, offset};
      expect(spmm_is_right(&subject, (Trial){.operation = operation, .columns = columns, .x = placement, .y = placement}),
             "%s, %d columns, layout %d, offset %d", name, columns, layout, offset);
    }
  free_subject(&subject);
  free_sample(&sample);
}

static void test_real_matrix(const char *path, const Sample *sample)
{
  Subject subject = make_subject(sample);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);)
    expect(products_are_right(&subject, NULL, 2), "%s, %s", path, essla_isa_names[isa]);
  free_subject(&subject);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (const Pattern *pattern = patterns; pattern->name; pattern++) test_pattern(pattern);
  test_codings("stencil with holes", ESSLA_COUNT_SPMM_DIAGONAL_ENTRIES);
  test_codings("3 x 3 blocks", ESSLA_COUNT_SPMM_BLOCK_ENTRIES);
  test_codings("long block rows", ESSLA_COUNT_SPMM_BLOCK_ENTRIES);
  for (int size = 2; size <= 6; size++) test_block_size(size);
  for (EsslaScalarType scalar = ESSLA_SCALAR_FLOAT64; scalar <= last_scalar(); scalar++) test_heavy_panels(scalar);
  test_large_result("stencil", ESSLA_SCALAR_FLOAT64, ESSLA_NORMAL, ESSLA_KERNEL_AUTO);
  test_large_result("2 x 2 blocks", ESSLA_SCALAR_FLOAT64, ESSLA_NORMAL, ESSLA_KERNEL_AUTO);
  test_large_result("empty panels", ESSLA_SCALAR_FLOAT64, ESSLA_NORMAL, ESSLA_KERNEL_SLICED);
  test_large_result("one dense row", ESSLA_SCALAR_FLOAT32, ESSLA_TRANSPOSE, ESSLA_KERNEL_AUTO);
  for_each_real_matrix(test_real_matrix);
  return finish_tests();
}
