/* Rows of every length and weight, sorted or not, and the smallest workspace: what decides a GPU's kernels and chunks. */
#include "trial.h"

typedef enum { SORTED, JUMBLED } Order;

/* Row i has about longest / (1 + i) entries, or `shortest`, in columns that are multiples of `step`. Jumbled rows repeat some. */
static Sample tapered(int32_t rows, int32_t places, int32_t step, int32_t longest, int32_t shortest, Order order)
{
  Sample  sample = empty_sample(rows, places * step, (int64_t)rows * shortest + 16 * (int64_t)longest);
  int32_t k      = 0;
  for (int32_t row = 0; row < rows; row++) {
    const int32_t share = longest / (1 + row), length = row % 11 == 10 ? 0 : share > shortest ? share : shortest;
    for (int32_t i = 0; i < length; i++, k++) {
      const int32_t stretch = places / length;
      const int32_t place   = order == SORTED ? i * stretch + (int32_t)(uniform() * stretch) : (int32_t)(uniform() * places);
      sample.column[k]      = order == JUMBLED && i % 5 == 4 ? sample.column[k - 2] : place * step;
      sample.value[k]       = uniform() - 0.5;
    }
    sample.row_start[row + 1] = k;
  }
  return sample;
}

static void test_product(const char *name, Order order, EsslaProductType type, const Sample *a, const Sample *b)
{
  const char *kind  = order == SORTED ? "sorted" : "jumbled";
  Trial       trial = start_trial(type, a, b, NULL);
  expect(computes_right(&trial), "%s, %s", name, kind);
  if (device == ESSLA_DEVICE_CUDA) {
    Sample first = fetch_result(&trial, NULL);
    must(essla_product_set_workspace_limit(trial.product, 1));
    must(essla_product_analyse(trial.product));
    must(essla_product_compute(trial.product, NULL));
    Sample second = fetch_result(&trial, NULL);
    expect(have_same_bits(&first, &second), "%s, %s: the smallest chunks give the same bits", name, kind);
    expect(described_count(&trial, "workspace: ") <= 4096, "%s, %s: the workspace is the smallest", name, kind);
    free_sample(&first);
    free_sample(&second);
  }
  end_trial(&trial);
}

/* Frees the operands. */
static void test_pair(const char *name, Order order, bool transposed_too, Sample a, Sample b)
{
  test_product(name, order, ESSLA_PRODUCT_AB, &a, &b);
  if (transposed_too) {
    Sample transpose = transposed(&b);
    test_product(name, order, ESSLA_PRODUCT_ABT, &a, &transpose);
    free_sample(&transpose);
  }
  free_sample(&a);
  free_sample(&b);
}

/* Each entry of `sample` as a dense block. Frees it. */
static Sample in_blocks(Sample sample, int height, int width)
{
  Sample  blocks = empty_sample(height * sample.rows, width * sample.columns, (int64_t)height * width * entries_of(&sample));
  int32_t k      = 0;
  for (int32_t row = 0; row < blocks.rows; row++) {
    for (int32_t j = width * sample.row_start[row / height]; j < width * sample.row_start[row / height + 1]; j++, k++) {
      blocks.column[k] = width * sample.column[j / width] + j % width;
      blocks.value[k]  = uniform() - 0.5;
    }
    blocks.row_start[row + 1] = k;
  }
  free_sample(&sample);
  return blocks;
}

/* A GPU sums these block by block, unless a single column is out of line. */
static void test_blocks(int size)
{
  Sample a = in_blocks(tapered(100, 1200, 1, 1200, 1, SORTED), size, size), b = in_blocks(tapered(1200, 700, 1, 300, 1, SORTED), size, 1);
  Sample transpose = transposed(&a);
  test_product("blocks", SORTED, ESSLA_PRODUCT_AB, &a, &b);
  test_product("transposed blocks", SORTED, ESSLA_PRODUCT_ATB, &transpose, &b);
  int32_t *last[] = {&a.column[entries_of(&a) - 1], &b.column[entries_of(&b) - 1]};
  for (int i = 0; i < 2; i++) {
    *last[i] ^= 2;
    test_product("blocks but for one column", SORTED, ESSLA_PRODUCT_AB, &a, &b);
    *last[i] ^= 2;
  }
  free_sample(&transpose);
  free_sample(&a);
  free_sample(&b);
}

/* All rows have the same multiplications. Most compress to two entries, and a few do not compress. */
static void test_misleading_sample(int32_t terms)
{
  enum { ROWS = 3000 };
  Sample a = banded(ROWS, ROWS, 1, 1), b = full(2, terms);
  a.columns = 2;
  for (int32_t row = 0; row < ROWS; row++) a.column[row] = row % 1000 == 777;
  for (int32_t k = 0; k < terms; k++) b.column[k] = k % 2;
  Trial trial = start_trial(ESSLA_PRODUCT_AB, &a, &b, NULL);
  expect(computes_right(&trial), "rows beyond their predictions");
  if (device == ESSLA_DEVICE_CUDA) expect(described_count(&trial, " rows, ") == ROWS / 1000, "their tables overflow");
  end_trial(&trial);
  free_sample(&a);
  free_sample(&b);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (Order order = SORTED; order <= JUMBLED; order++) {
    test_pair("every length", order, true, tapered(600, 3000, 1, 3000, 1, order), tapered(3000, 9000, 1, 2000, 3, order));
    test_pair("heavy rows with short results", order, true, tapered(300, 5000, 1, 5000, 2, order), tapered(5000, 6, 1, 0, 3, order));
    test_pair("short rows", order, true, tapered(200, 90, 1, 90, 1, order), tapered(90, 19, 1, 19, 2, order));
    test_pair("short rows far apart", order, false, tapered(200, 90, 1, 90, 3, order), tapered(90, 16, 1 << 18, 16, 2, order));
    test_pair("rows alike", order, true, in_blocks(tapered(50, 90, 1, 90, 45, order), 3, 1),
              in_blocks(tapered(30, 70, 1, 0, 20, order), 3, 1));
    test_pair("long sparse rows", order, false, tapered(40, 400, 1, 400, 1, order), tapered(400, 2000000, 1, 0, 12, order));
    test_pair("columns that share their low bits", order, false, tapered(40, 300, 1, 300, 1, order),
              tapered(300, 400, 1 << 16, 0, 9, order));
    test_pair("a row of 100,000 entries", order, false, tapered(2, 8, 1, 8, 1, order), tapered(8, 25000000, 1, 45000, 1, order));
  }
  for (int size = 2; size <= 3; size++) test_blocks(size);
  test_misleading_sample(100);
  if (device == ESSLA_DEVICE_CPU) test_misleading_sample(256); /* the most that are peeled */
  return finish_tests();
}
