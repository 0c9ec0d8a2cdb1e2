// The vectors of a product, and what becomes of each row's sum. Every vector product is a fused one here.
#pragma once
#include "backends/cuda/reads.cuh"
#include "core/solve/fused.h"
#include "core/solve/vectors.h"
#include <type_traits>

namespace essla
{

constexpr int PRODUCT_WARPS = 4, PRODUCT_THREADS = PRODUCT_WARPS * WARP;
static_assert(MOST_COLUMNS <= WARP);

// A way to multiply. For each column it leaves some partial dots at the start of the job's room, and may keep row sums after them.
struct Method {
  int64_t (*partial_dots)(const FusedJob &job);
  EsslaStatus (*apply)(const Execution *run, const FusedJob &job);
};
extern const Method BY_TILES, BY_WINDOWS, BY_ROWS, COLUMNS_BY_TILES;

// y = A x + z.
inline FusedJob job_of(const Csr *csr, const Plan *plan, Vectors vectors)
{
  FusedJob job     = {csr, plan, plain_product(ESSLA_SCALAR_FLOAT64, 1, 1, vectors.x, vectors.y), nullptr};
  job.product.z    = vectors.z;
  job.product.keep = 1;
  return job;
}

// Calls `function` with a value of the vectors' type.
template <typename Function> EsslaStatus with_real(const FusedJob &job, Function function)
{
  return job.product.scalar == ESSLA_SCALAR_FLOAT64 ? function(double{}) : function(float{});
}

// The lanes that share a row's columns are a power of two.
inline int bits_to_cover(int count)
{
  int bits = 0;
  while (1 << bits < count) bits++;
  return bits;
}

template <typename Real> struct Operands {
  const Real *x, *d, *b, *z, *w;
  Real       *y;
  double      weight; // of a sum over the values as they are stored
  Real        gain, own, keep;
  double     *partial_dots;
  int64_t     partials; // for each column
  int32_t     columns;
  bool        is_bare;           // y = s, and no more
  bool        spares_empty_rows; // as in most of a parallel matrix's off-diagonal block

  Operands(const FusedJob &job, int64_t partial_count)
  {
    const Fused &product = job.product;
    x                    = static_cast<const Real *>(product.x);
    d                    = static_cast<const Real *>(product.d);
    b                    = static_cast<const Real *>(product.b);
    z                    = static_cast<const Real *>(product.z);
    w                    = static_cast<const Real *>(product.w);
    y                    = static_cast<Real *>(product.y);
    weight               = product.weight * (job.plan ? unscale(job.plan) : 1);
    gain                 = product.gain;
    own                  = product.own;
    keep                 = z ? product.keep : 0;
    partial_dots         = static_cast<double *>(job.room);
    partials             = partial_count;
    columns              = product.columns;
    is_bare              = !d && !b && !z && !w && own == 0 && gain == 1;
    spares_empty_rows    = z == y && keep == 1 && !b && own == 0;
  }
};

template <typename Real> DEVICE void add_product(Real &sum, Real a, Real x)
{
  sum += a * x;
}

DEVICE void add_product(Quad &sum, float a, const Quad &x)
{
  UNROLLED_FOR (int c = 0; c < 4; c++) sum.at[c] += a * x.at[c];
}

template <typename Real> DEVICE Real &column_of(Real &scalar, int)
{
  return scalar;
}

DEVICE float &column_of(Quad &quad, int column)
{
  return quad.at[column];
}

// One lane's part in a product. It holds a T of each of its rows. With SEVERAL columns, neighbouring lanes share a row, and a warp
// needs as many turns for 32 rows.
template <typename T, bool SEVERAL> struct Lane {
  using Piece                       = T;
  using Real                        = std::conditional_t<std::is_same_v<T, double>, double, float>;
  static constexpr int  WIDTH       = sizeof(T) / sizeof(Real);
  static constexpr bool SHARES_ROWS = SEVERAL;

  const Operands<Real> &of;
  const int             bits; // of the count of lanes that share a row
  double                dots[WIDTH] = {};

  __device__ explicit Lane(const Operands<Real> &operands, int sharing_bits = 0) : of(operands), bits(SEVERAL ? sharing_bits : 0) {}

  __device__ int  turns() const { return 1 << bits; }
  __device__ int  rows_in_turn() const { return WARP >> bits; }
  __device__ int  row_in(int turn) const { return turn * rows_in_turn() + (lane_number() >> bits); }
  __device__ int  first_column() const { return (lane_number() & (turns() - 1)) * WIDTH; }
  __device__ bool has_columns() const { return !SEVERAL || first_column() < of.columns; }

  // This lane's piece of a vector's first row. A lane past the last column reads its neighbour's, and writes nothing.
  __device__ const T *start(const Real *vector) const
  {
    return reinterpret_cast<const T *>(SEVERAL ? vector + min(first_column(), of.columns - WIDTH) : vector);
  }
  template <typename Index> __device__ const T *below(const T *piece, Index rows) const
  {
    if constexpr (!SEVERAL) return piece + rows;
    else
      return reinterpret_cast<const T *>(reinterpret_cast<const char *>(piece) +
                                         int64_t{static_cast<int32_t>(rows)} * (of.columns * int{sizeof(Real)}));
  }

  // The warp asks for what finishing these rows will read.
  __device__ void fetch_rows(int64_t begin, int64_t end) const
  {
    if (of.is_bare) return;
    const int64_t row_bytes = (SEVERAL ? of.columns : 1) * sizeof(Real);
    if (of.d) prefetch(of.d, begin * sizeof(Real), end * sizeof(Real));
    if (of.b) prefetch(of.b, begin * row_bytes, end * row_bytes);
    if (of.z) prefetch(of.z, begin * row_bytes, end * row_bytes);
    if (of.w && of.w != of.x) prefetch(of.w, begin * row_bytes, end * row_bytes);
  }

  // Writes the wanted rows of y. Sums in fp64 are weighted before they are narrowed, which keeps them in range.
  template <int N, typename Sum> __device__ void finish(const Want (&rows)[N], Sum (&sums)[N])
  {
    T s[N];
    UNROLLED_FOR (int i = 0; i < N; i++)
      UNROLLED_FOR (int c = 0; c < WIDTH; c++)
        column_of(s[i], c) = column_of(sums[i], c) * static_cast<std::conditional_t<std::is_same_v<Sum, double>, double, float>>(of.weight);
    if (!of.is_bare) combine(rows, s);
    UNROLLED_FOR (int i = 0; i < N; i++)
      if (rows[i].wanted && has_columns()) *const_cast<T *>(below(start(of.y), rows[i].position)) = s[i];
  }
  template <typename Sum> __device__ void finish(bool wanted, int32_t row, Sum sum)
  {
    const Want rows[1] = {{wanted, row}};
    Sum        sums[1] = {sum};
    finish(rows, sums);
  }

  // The whole block calls it.
  __device__ void leave_dots(int64_t partial)
  {
    __shared__ double of_warp[PRODUCT_WARPS][SEVERAL ? MOST_COLUMNS : 1];
    if (!of.w) return;
    UNROLLED_FOR (int c = 0; c < WIDTH; c++) {
      dots[c] = sum_over_lanes(dots[c], turns(), WARP);
      if (lane_number() < turns()) of_warp[threadIdx.x / WARP][first_column() + c] = dots[c];
    }
    __syncthreads();
    if (threadIdx.x >= (SEVERAL ? of.columns : 1)) return;
    double sum = 0;
    UNROLLED_FOR (int warp = 0; warp < PRODUCT_WARPS; warp++) sum += of_warp[warp][threadIdx.x];
    of.partial_dots[threadIdx.x * of.partials + partial] = sum;
  }

private:
  template <int N> __device__ void read_rows(const Real *vector, const Want (&rows)[N], T (&to)[N]) const
  {
    UNROLLED_FOR (int i = 0; i < N; i++) read_if(rows[i].wanted && has_columns(), below(start(vector), rows[i].position), to[i]);
  }

  // All the reads come first. b and z may be y, but only the lane that writes a place reads it.
  template <int N> __device__ void combine(const Want (&rows)[N], T (&s)[N])
  {
    T    b[N] = {}, x[N] = {}, z[N] = {}, w[N] = {};
    Real d[N];
    UNROLLED_FOR (int i = 0; i < N; i++) d[i] = 1;
    if (of.d)
      UNROLLED_FOR (int i = 0; i < N; i++) read_if(rows[i].wanted, of.d + rows[i].position, d[i]);
    if (of.b) read_rows(of.b, rows, b);
    if (of.own != 0) read_rows(of.x, rows, x);
    if (of.z) read_rows(of.z, rows, z);
    if (of.w) read_rows(of.w, rows, w);
    UNROLLED_FOR (int i = 0; i < N; i++)
      UNROLLED_FOR (int c = 0; c < WIDTH; c++) {
        Real &value = column_of(s[i], c);
        if (of.w && rows[i].wanted) dots[c] += static_cast<double>(column_of(w[i], c)) * value;
        value = of.gain * d[i] * (column_of(b[i], c) + value) + of.own * column_of(x[i], c) + of.keep * column_of(z[i], c);
      }
  }
};

} // namespace essla
