/* What the CPU's products with dense matrices ask of their surroundings: little stack, and no exception of their own. */
#include "../core/dense.h"
#include "../core/samples.h"
#include "core/names.h"
#include "core/scalar.h"
#include <fenv.h>
#include <math.h>
#include <pthread.h>

#ifdef __SANITIZE_ADDRESS__
enum { SMALL_STACK = 8 << 20 }; /* it gives every inlined variable a guarded place of its own */
#else
enum { SMALL_STACK = 128 << 10 }; /* musl's default */
#endif

static const char *const names[] = {"stencil with holes", "3 x 3 blocks", "nearly full", "pruned", "one split row", "tiny", NULL};

/* All terms are positive, so a plain product raises nothing. Seven columns leave lanes idle in every instruction set. */
static bool raises_invalid(const Subject *subject, EsslaLayout layout)
{
  Operand x = make_operand(subject->scalar, subject->sample->columns, 7, (Placement){layout, 0, 0}, false);
  Operand y = make_operand(subject->scalar, subject->sample->rows, 7, (Placement){layout, 0, 0}, false);
  for (size_t i = 0; i < x.count; i++) set_scalar(subject->scalar, x.memory, (int64_t)i, 1);
  (void)feclearexcept(FE_INVALID);
  must(essla_matrix_multiply_dense(subject->matrix, ESSLA_NORMAL, &x.dense, ESSLA_OVERWRITE, &y.dense));
  const bool raised = fetestexcept(FE_INVALID);
  free_operand(&x);
  free_operand(&y);
  return raised;
}

static void test_infinite_values(const char *name, EsslaScalarType scalar, EsslaPack pack)
{
  Sample sample = make_sample(name, VALUES_CONSTANT);
  for (int32_t k = 0; k < entries_of(&sample); k++) sample.value[k] = k % 5 ? 1 : INFINITY;
  Subject subject = make_typed_subject(&sample, scalar);
  must(essla_matrix_set_pack(subject.matrix, pack));
  must(essla_matrix_set_threads(subject.matrix, 1)); /* only this thread's flags can be read */
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);)
    expect(!raises_invalid(&subject, ESSLA_ROW_MAJOR) && !raises_invalid(&subject, ESSLA_COLUMN_MAJOR),
           "%s, %s, pack %s, %s: idle lanes raise nothing", name, essla_scalar_names[scalar], essla_pack_names[pack], essla_isa_names[isa]);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_stack(const char *name, EsslaScalarType scalar, EsslaPack pack)
{
  const Placement by_columns = {ESSLA_COLUMN_MAJOR, 0, 0};
  Sample          sample     = make_sample(name, VALUES_FP16);
  Subject         subject    = make_typed_subject(&sample, scalar);
  must(essla_matrix_set_pack(subject.matrix, pack));
  must(essla_matrix_set_threads(subject.matrix, 2));
  expect(spmm_is_right(&subject, (Trial){.columns = 19, .y = by_columns}) &&
             spmm_is_right(&subject, (Trial){.columns = 19, .x = by_columns, .y = by_columns}),
         "%s, %s, pack %s: on a small stack", name, essla_scalar_names[scalar], essla_pack_names[pack]);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_few_transposed_columns(EsslaLayout layout, EsslaUpdate update)
{
  const Placement placement = {layout, 1, 0};
  const Trial     trial     = {.operation = ESSLA_TRANSPOSE, .columns = 5, .x = placement, .y = placement, .update = update};
  Sample          sample    = make_sample("narrow", VALUES_NONSYMMETRIC);
  Subject         subject   = make_subject(&sample);
  expect(spmm_is_right(&subject, trial) && count_of(&subject, ESSLA_TRANSPOSE, ESSLA_COUNT_SPMM_PASS_COLUMNS) == 0,
         "a few columns do not repay transposing the pattern");
  expect(spmm_is_right(&subject, trial) && count_of(&subject, ESSLA_TRANSPOSE, ESSLA_COUNT_SPMM_PASS_COLUMNS) > 0, "a few more do");
  free_subject(&subject);
  free_sample(&sample);
}

static void *test_all(void *unused)
{
  for (const char *const *name = names; *name; name++)
    for (EsslaScalarType scalar = ESSLA_SCALAR_FLOAT64; scalar <= ESSLA_SCALAR_FLOAT32; scalar++)
      for (EsslaPack pack = ESSLA_PACK_ALWAYS; pack <= ESSLA_PACK_NEVER; pack++) {
        test_infinite_values(*name, scalar, pack);
        test_stack(*name, scalar, pack);
      }
  for (int variant = 0; variant < 4; variant++) test_few_transposed_columns((EsslaLayout)(variant % 2), (EsslaUpdate)(variant / 2));
  return unused;
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  pthread_attr_t attributes;
  pthread_t      thread;
  if (device != ESSLA_DEVICE_CPU) skip("the CPU's stack and floating-point exceptions");
  else
    expect(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, SMALL_STACK) &&
               !pthread_create(&thread, &attributes, test_all, NULL) && !pthread_join(thread, NULL),
           "a thread with a small stack runs");
  return finish_tests();
}
