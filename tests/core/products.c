/* Every kernel, instruction set and coding against a plain product, on seeded matrices and on real ones. */
#include "core/names.h"
#include "real.h"
#include "samples.h"

static bool products_are_right(const Subject *subject, EsslaOperation operation, int variant)
{
  return product_is_right(subject, operation, (Addend)(variant % 3), variant % 2);
}

static int64_t tiles_of(const Subject *subject, EsslaKernel kernel)
{
  int64_t tiles = 0;
  must(essla_matrix_count_tiles(subject->matrix, ESSLA_NORMAL, kernel, &tiles));
  return tiles;
}

static void test_in_place(const char *name, const Subject *subject, EsslaIsa isa)
{
  must(essla_matrix_set_pack(subject->matrix, ESSLA_PACK_NEVER));
  bool right = true;
  for (int variant = 0; variant < 6; variant++) right &= products_are_right(subject, (EsslaOperation)(variant / 3), variant);
  expect(right, "%s, %s, in place", name, essla_isa_names[isa]);
  must(essla_matrix_set_pack(subject->matrix, ESSLA_PACK_ALWAYS));
}

/* One plan takes every kind of values in turn, so its storage widens and narrows. */
static bool all_values_work(Sample *sample, const Subject *subject, EsslaKernel kernel)
{
  bool right = true;
  for (int round = 0; round <= VALUE_KINDS; round++) {
    fill_values(sample, (Values)(round % VALUE_KINDS));
    write_values(subject);
    must(essla_matrix_set_values(subject->matrix, subject->value));
    const bool these = products_are_right(subject, ESSLA_NORMAL, round + (int)kernel) &&
                       (kernel != ESSLA_KERNEL_AUTO || products_are_right(subject, ESSLA_TRANSPOSE, round));
    if (!these) printf("with values of kind %d\n", round % VALUE_KINDS);
    right &= these;
  }
  return right;
}

static void test_pattern(const Pattern *pattern)
{
  Sample  sample  = make_sample(pattern->name, VALUES_NONSYMMETRIC);
  Subject subject = make_subject(&sample);
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);) {
    must(essla_matrix_set_threads(subject.matrix, 3));
    test_in_place(pattern->name, &subject, isa);
    for (EsslaKernel kernel = ESSLA_KERNEL_AUTO; kernel <= ESSLA_KERNEL_DENSE; kernel++) {
      must(essla_matrix_set_kernel(subject.matrix, kernel));
      must(essla_matrix_set_threads(subject.matrix, 1 + (int)(kernel + isa) % 3));
      const int64_t before = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_PRODUCTS);
      const bool    right  = all_values_work(&sample, &subject, kernel);
      const bool    packed = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_PRODUCTS) > before;
      expect(right && packed == (entries_of(&sample) > 0), "%s, %s, kernel %s", pattern->name, essla_isa_names[isa],
             essla_kernel_names[kernel]);
      const bool pays = device == ESSLA_DEVICE_CPU || pattern->expected != ESSLA_KERNEL_BLOCK; /* a GPU's blocks need larger matrices */
      if (pattern->expected != ESSLA_KERNEL_AUTO && (kernel == ESSLA_KERNEL_AUTO ? pays : kernel == pattern->expected))
        expect(tiles_of(&subject, pattern->expected) > 0, "%s, %s, has %s tiles", pattern->name, essla_isa_names[isa],
               essla_kernel_names[pattern->expected]);
    }
  }
  free_subject(&subject);
  free_sample(&sample);
}

static void test_real_matrix(const char *path, const Sample *sample)
{
  Subject subject = make_subject(sample);
  must(essla_matrix_set_threads(subject.matrix, 2));
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);) {
    test_in_place(path, &subject, isa);
    for (EsslaKernel kernel = ESSLA_KERNEL_AUTO; kernel <= ESSLA_KERNEL_DENSE; kernel++) {
      must(essla_matrix_set_kernel(subject.matrix, kernel));
      expect(products_are_right(&subject, ESSLA_NORMAL, (int)kernel) && products_are_right(&subject, ESSLA_TRANSPOSE, (int)kernel + 1),
             "%s, %s, kernel %s", path, essla_isa_names[isa], essla_kernel_names[kernel]);
    }
  }
  free_subject(&subject);
}

static void report_missing_isas(void)
{
  EsslaMatrix *matrix;
  must(essla_matrix_create(device, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix));
  for (EsslaIsa isa = ESSLA_ISA_BASELINE; device == ESSLA_DEVICE_CPU && isa <= ESSLA_ISA_AVX512; isa++)
    if (essla_matrix_set_isa(matrix, isa) != ESSLA_OK) skip(essla_last_error());
  essla_matrix_destroy(matrix);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  report_missing_isas();
  for (const Pattern *pattern = patterns; pattern->name; pattern++) test_pattern(pattern);
  for_each_real_matrix(test_real_matrix);
  return finish_tests();
}
