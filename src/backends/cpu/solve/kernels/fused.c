/* What fused products need beyond the kernels of plain ones. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/solve/kernels.h"
#include "backends/cpu/spmm/kernels/strip.h"

enum {
  WIDEST     = SMALLER(MOST_COLUMNS / REALS, 4), /* vectors in a strip */
  LEAD_BYTES = 2048                              /* two panels of one column in fp32 */
};

/* Sums in fp64, one for each lane of a vector of Reals. Compilers keep a vector that is wider than a register in memory. */
enum { HALVES = sizeof(double) / REAL_BYTES };
typedef double Half __attribute__((vector_size(VECTOR_BYTES)));

INLINE Half widen(Reals v, int half)
{
#ifndef FP32
  (void)half;
  return v;
#elif defined(__AVX512DQ__)
  return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps(v, 1) : _mm512_castps512_ps256(v));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v));
#else
  return (Half){v[2 * half], v[2 * half + 1]};
#endif
}

INLINE double lane_of(const Half *halves, int lane)
{
  return halves[lane / (REALS / HALVES)][lane % (REALS / HALVES)];
}

/* A product's terms, in the vectors' type. */
typedef struct {
  const Real *x, *d, *b, *z, *w;
  Real       *y;
  Real        factor, gain, own, keep;
  Write       write;
} Terms;

INLINE Reals load_term(Strip strip, const Real *from)
{
  prefetch(from, LEAD_BYTES);
  return strip_load(strip, (const char *)from, 0);
}

/* One vector of y, from `place` on. */
INLINE void finish_vector(Strip strip, const Terms *terms, int64_t place, const Real *sums, Reals d, Half *dots)
{
  const Reals s = terms->factor * strip_load(strip, (const char *)sums, 0);
  Reals       y = terms->gain * d * (terms->b ? load_term(strip, terms->b + place) + s : s);
  if (terms->x) y += terms->own * load_term(strip, terms->x + place);
  if (terms->z) y += terms->keep * load_term(strip, terms->z + place);
  if (terms->w) {
    const Reals w = load_term(strip, terms->w + place);
    UNROLLED_FOR (int half = 0; half < HALVES; half++) dots[half] += widen(w, half) * widen(s, half);
  }
  if (terms->write == WRITE_PLAIN) prefetch(terms->y + place, LEAD_BYTES);
  strip_write(strip, &y, (char *)(terms->y + place), terms->write == WRITE_STREAM ? WRITE_STREAM : WRITE_PLAIN);
}

INLINE Strip first_lanes_of_vector(int64_t lanes)
{
  return (Strip){1, true, 0, (int)lanes};
}

/* The lanes run down the rows. */
INLINE void finish_one_column(const Terms *terms, Range rows, const Real *sums, double *dot)
{
  const Strip whole        = {1, false, 0, REALS};
  const Reals ones         = vec_splat(1);
  Half        dots[HALVES] = {0};
  int64_t     row          = rows.begin;
  for (; row + REALS <= rows.end; row += REALS, sums += REALS)
    finish_vector(whole, terms, row, sums, terms->d ? load_term(whole, terms->d + row) : ones, dots);
  if (row < rows.end) {
    const Strip rest = first_lanes_of_vector(rows.end - row);
    finish_vector(rest, terms, row, sums, terms->d ? load_term(rest, terms->d + row) : ones, dots);
  }
  if (!terms->w) return;
  double sum = 0;
  UNROLLED_FOR (int lane = 0; lane < REALS; lane++) sum += lane_of(dots, lane);
  *dot += sum;
}

/* The lanes run along the rows, from column `first`. */
INLINE void finish_strip(Strip strip, const Terms *terms, Range rows, int64_t columns, int first, const Real *sums, double *dots)
{
  Half added[HALVES] = {0};
  for (int64_t row = rows.begin; row < rows.end; row++, sums += columns)
    finish_vector(strip, terms, row * columns + first, sums + first, vec_splat(terms->d ? terms->d[row] : 1), added);
  UNROLLED_FOR (int lane = 0; lane < REALS; lane++)
    if (lane < strip.columns) dots[first + lane] += lane_of(added, lane);
}

static void finish(const Fused *product, double factor, Range rows, const void *sums, Write write, double *dots)
{
  const Terms terms   = {.x      = product->own != 0 ? product->x : NULL,
                         .d      = product->d,
                         .b      = product->b,
                         .z      = product->z,
                         .w      = product->w,
                         .y      = product->y,
                         .factor = (Real)factor,
                         .gain   = (Real)product->gain,
                         .own    = (Real)product->own,
                         .keep   = (Real)product->keep,
                         .write  = write};
  const int   columns = product->columns;
  if (columns == 1) {
    finish_one_column(&terms, rows, sums, dots);
    return;
  }
  int first = 0;
  for (; first + REALS <= columns; first += REALS) finish_strip((Strip){1, false, 0, REALS}, &terms, rows, columns, first, sums, dots);
  if (first < columns) finish_strip(first_lanes_of_vector(columns - first), &terms, rows, columns, first, sums, dots);
}

INLINE void gather_strip(Strip strip, Csr csr, Range rows, double weight, Input x, char *out)
{
  for (int64_t row = rows.begin, k = csr.row_start[row]; row < rows.end; row++, out += x.stride) {
    Reals sums[WIDEST];
    strip_clear(strip, sums);
    for (const int64_t stop = csr.row_start[row + 1]; k < stop; k++)
      strip_add(strip, (Real)(weight * csr_value(&csr, (int32_t)k)), input_row(strip, x, csr.column[k]), sums);
    strip_write(strip, sums, out, WRITE_PLAIN);
  }
}

INLINE void scatter_strip(Strip strip, Csr csr, Range rows, double weight, Input x, char *out)
{
  for (int64_t row = rows.begin, k = csr.row_start[row]; row < rows.end; row++)
    for (const int64_t stop = csr.row_start[row + 1]; k < stop; k++) {
      Reals terms[WIDEST];
      strip_clear(strip, terms);
      strip_add(strip, (Real)(weight * csr.value[k]), input_row(strip, x, (int32_t)row), terms);
      strip_write(strip, terms, out + csr.column[k] * x.stride, WRITE_ADD);
    }
}

INLINE Input input_of(const Fused *product)
{
  return (Input){product->x, (int64_t)product->columns * REAL_BYTES, UINT32_MAX, false, false};
}

static void multiply_rows(const Csr *csr, Range rows, const Fused *product, void *sums)
{
  if (product->columns == 1 && !csr->source)
    REAL_NAME(multiply_rows)(csr, rows.begin, rows.end, (Operands){product->x, NULL, sums, product->weight});
  else IN_STRIPS(WIDEST, product->columns, gather_strip, *csr, rows, product->weight, input_of(product), sums)
}

static void multiply_rows_transposed(const Csr *csr, Range rows, const Fused *product, void *sums)
{
  if (product->columns == 1)
    REAL_NAME(multiply_rows_transposed)(csr, rows.begin, rows.end, (Operands){product->x, sums, sums, product->weight});
  else IN_STRIPS(WIDEST, product->columns, scatter_strip, *csr, rows, product->weight, input_of(product), sums)
}

/* A segment is unpacked into a light row. */
static void multiply_segment(const Plan *plan, const Tile *tile, const Input *x, const Output *y, int columns)
{
  const uint8_t *pattern = plan->pattern + tile->index_offset;
  Real           values[LONGEST_SEGMENT + LANES];
  int32_t        column[LONGEST_SEGMENT];
  if (tile->form == ESSLA_KERNEL_BALANCED)
    for (int32_t k = 0; k < tile->entries; k++) column[k] = tile->base_column + (int32_t)distance_at(pattern, tile->index_bytes, k);
  else
    for (int32_t first = 0, k = 0; first < tile->segment.span; first += 64)
      for (uint64_t present = ((const uint64_t *)pattern)[first / 64]; present; present &= present - 1)
        column[k++] = tile->base_column + first + __builtin_ctzll(present);
  WITH_CODING(tile->coding, decode_values, plan->values + tile->value_offset, 0, tile->entries, values);
  const int32_t row_start[] = {0, tile->entries};
  const Csr     row         = {.rows = 1, .entries = tile->entries, .row_start = row_start, .column = column, .typed_value = values};
  TYPED_NAME(light)(&row, (Range){0, 1}, x, y, columns);
}

const FusedKernels REAL_NAME(fused_kernels) = {
    .one_column      = &REAL_NAME(kernels),
    .spmm            = &TYPED_NAME(kernels),
    .segment         = multiply_segment,
    .rows            = multiply_rows,
    .rows_transposed = multiply_rows_transposed,
    .finish          = finish,
};
