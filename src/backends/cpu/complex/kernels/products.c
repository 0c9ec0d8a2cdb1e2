/* Complex products on CSR arrays. A number is one vector of two lanes, and a x = (re a) x + (im a) i x, where i x only swaps the lanes
   and changes a sign. C's own product would also test every result for NaN. */
#include "backends/cpu/complex/kernels.h"
#include "backends/cpu/kernels/vector.h"

typedef double Complex __attribute__((vector_size(16), aligned(8), may_alias));

/* So many sums stay in registers, and hide each other's latency. */
enum { WIDEST_GROUP = 8, ENTRIES_AHEAD = 128 };

INLINE Complex swapped(Complex x)
{
  return (Complex){x[1], x[0]};
}

/* Times this, swapped(x) is i x, or -i x. */
INLINE Complex turning(bool conjugate)
{
  return conjugate ? (Complex){1, -1} : (Complex){-1, 1};
}

INLINE Complex *entry_of(Dense dense, int64_t row, int64_t column)
{
  return (Complex *)dense.values + row * dense.row_stride + column * dense.column_stride;
}

INLINE void prefetch_entries(const Csr *csr, int64_t k)
{
  prefetch((const Complex *)csr->typed_value + k, ENTRIES_AHEAD * sizeof(Complex));
  prefetch(csr->column + k, ENTRIES_AHEAD * sizeof *csr->column);
}

INLINE void write_sum(const DenseOperands *operands, int64_t row, int64_t column, Complex sum)
{
  Complex *y = entry_of(operands->y, row, column);
  if (operands->add) sum += *y;
  *y = sum;
}

/* One column. The terms of the real and of the imaginary parts add up apart, and are turned once for the row. */
INLINE void multiply_column(Csr csr, Complex turn, Range rows, DenseOperands operands, int64_t column)
{
  const Complex *value = csr.typed_value, *x = entry_of(operands.x, 0, column);
  for (int64_t row = rows.begin, k = csr.row_start[rows.begin]; row < rows.end; row++) {
    const int64_t stop = csr.row_start[row + 1];
    Complex       real = {0, 0}, imaginary = {0, 0};
    for (; k + 2 <= stop; k += 2) {
      const Complex first = x[csr.column[k]], second = x[csr.column[k + 1]];
      prefetch_entries(&csr, k);
      real += value[k][0] * first + value[k + 1][0] * second;
      imaginary += value[k][1] * first + value[k + 1][1] * second;
    }
    if (k < stop) {
      real += value[k][0] * x[csr.column[k]];
      imaginary += value[k][1] * x[csr.column[k]];
      k++;
    }
    write_sum(&operands, row, column, real + turn * swapped(imaginary));
  }
}

INLINE void multiply_group(int width, Csr csr, Complex turn, Range rows, DenseOperands operands, int64_t first)
{
  const Complex *value = csr.typed_value;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    Complex sums[WIDEST_GROUP] = {{0, 0}};
    for (int32_t k = csr.row_start[row]; k < csr.row_start[row + 1]; k++) {
      const Complex  a = value[csr_value_place(&csr, k)], imaginary = a[1] * turn;
      const Complex *x = entry_of(operands.x, csr.column[k], first);
      UNROLLED_FOR (int c = 0; c < width; c++) {
        sums[c] += a[0] * x[c * operands.x.column_stride];
        sums[c] += imaginary * swapped(x[c * operands.x.column_stride]);
      }
    }
    UNROLLED_FOR (int c = 0; c < width; c++) write_sum(&operands, row, first + c, sums[c]);
  }
}

static void multiply(const Csr *csr, bool conjugate, Range rows, const DenseOperands *operands)
{
  const Complex turn  = turning(conjugate);
  int64_t       first = 0;
  for (; first + WIDEST_GROUP <= operands->columns; first += WIDEST_GROUP) multiply_group(WIDEST_GROUP, *csr, turn, rows, *operands, first);
  for (; first + 3 <= operands->columns; first += 3) multiply_group(3, *csr, turn, rows, *operands, first);
  for (; first < operands->columns; first++)
    if (csr->source || operands->x.row_stride != 1) multiply_group(1, *csr, turn, rows, *operands, first);
    else multiply_column(*csr, turn, rows, *operands, first);
}

INLINE void scatter_group(int width, Csr csr, Complex turn, DenseOperands operands, int64_t first)
{
  const Complex *value = csr.typed_value;
  for (int64_t row = 0; row < csr.rows; row++) {
    Complex x[WIDEST_GROUP], turned[WIDEST_GROUP];
    UNROLLED_FOR (int c = 0; c < width; c++) {
      x[c]      = *entry_of(operands.x, row, first + c);
      turned[c] = turn * swapped(x[c]);
    }
    for (int64_t k = csr.row_start[row], stop = csr.row_start[row + 1]; k < stop; k++) {
      const Complex a = value[k];
      Complex      *y = entry_of(operands.y, csr.column[k], first);
      prefetch_entries(&csr, k);
      UNROLLED_FOR (int c = 0; c < width; c++) y[c * operands.y.column_stride] += a[0] * x[c] + a[1] * turned[c];
    }
  }
}

static void scatter(const Csr *csr, bool conjugate, const DenseOperands *operands)
{
  int64_t first = 0;
  for (; first + 4 <= operands->columns; first += 4) scatter_group(4, *csr, turning(conjugate), *operands, first);
  for (; first < operands->columns; first++) scatter_group(1, *csr, turning(conjugate), *operands, first);
}

INLINE int32_t search_row(const int32_t *columns, int32_t length, int32_t wanted)
{
  int32_t place = 0;
  for (; length > 1; length -= length / 2) place += columns[place + length / 2] <= wanted ? length / 2 : 0;
  return place;
}

/* Each term goes straight to its place in the row, which is looked up if there are `places`, and else searched for. */
INLINE void sum_row(const Csr *left, Csr right, int32_t row, const int32_t *columns, int32_t length, const int32_t *places, Complex *sums)
{
  const Complex *left_value = left->typed_value, *right_value = right.typed_value;
  const int32_t  first = columns[0];
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++) {
    const Complex a = left_value[csr_value_place(left, k)], turned = turning(false) * swapped(a);
    for (int32_t j = right.row_start[left->column[k]], stop = right.row_start[left->column[k] + 1]; j < stop; j++) {
      const Complex *b = &right_value[csr_value_place(&right, j)];
      sums[places ? places[right.column[j] - first] : search_row(columns, length, right.column[j])] += (*b)[0] * a + (*b)[1] * turned;
    }
  }
}

static void sum_rows(const Factors *factors, Range rows, int32_t *places, int32_t width, const Result *result)
{
  for (int32_t row = rows.begin; row < rows.end; row++) {
    const int32_t  length  = result->row_start[row + 1] - result->row_start[row];
    const int32_t *columns = result->column + result->row_start[row];
    Complex       *sums    = (Complex *)result->value + result->row_start[row];
    if (length == 0) continue;
    memset(sums, 0, (size_t)length * sizeof *sums);
    if (columns[length - 1] - columns[0] >= width) sum_row(&factors->left, factors->right, row, columns, length, NULL, sums);
    else {
      for (int32_t k = 0; k < length; k++) places[columns[k] - columns[0]] = k;
      sum_row(&factors->left, factors->right, row, columns, length, places, sums);
    }
  }
}

const ComplexKernels ISA_NAME(complex_kernels) = {multiply, scatter, sum_rows};
