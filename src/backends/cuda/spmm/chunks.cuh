// Dense operands in any scalar type S. A lane reads 16 bytes of a row at a time: a chunk.
#pragma once
#include "backends/cuda/spmm/spmm.cuh"
#include <cuda_bf16.h>
#include <type_traits>

namespace essla
{

template <typename S> using SumOf                 = std::conditional_t<std::is_same_v<S, double>, double, float>;
template <typename S> constexpr int CHUNK_SCALARS = CHUNK_BYTES / sizeof(S);

// Calls `function` with a value of the type.
template <typename Function> EsslaStatus with_scalar(EsslaScalarType scalar, Function function)
{
  if (scalar == ESSLA_SCALAR_FLOAT64) return function(double{});
  return scalar == ESSLA_SCALAR_FLOAT32 ? function(float{}) : function(__nv_bfloat16{});
}

template <typename S> union alignas(CHUNK_BYTES) Chunk {
  S     at[CHUNK_SCALARS<S>];
  uint4 words;
};

template <typename S> struct alignas(CHUNK_BYTES) Sums {
  SumOf<S> at[CHUNK_SCALARS<S>];

  __device__ void add(SumOf<S> factor, const Chunk<S> &chunk)
  {
    UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) at[i] += factor * static_cast<SumOf<S>>(chunk.at[i]);
  }
  __device__ Sums times(SumOf<S> factor) const
  {
    Sums product;
    UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) product.at[i] = factor * at[i];
    return product;
  }
  __device__ void add(const Sums &other)
  {
    UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) at[i] += other.at[i];
  }
};

template <typename S> struct Operand {
  S      *values;
  int64_t row_stride, column_stride;
  int32_t columns;
  bool    aligned;   // every row is a list of whole chunks
  int32_t row_bytes; // if aligned. It finds a row in one instruction
  bool    add;       // to Y

  Operand(Dense dense, const DenseOperands &operands)
      : values(static_cast<S *>(dense.values)), row_stride(dense.row_stride), column_stride(dense.column_stride), columns(operands.columns),
        add(operands.add)
  {
    row_bytes = row_stride * sizeof(S);
    aligned   = column_stride == 1 && (row_stride | columns) % CHUNK_SCALARS<S> == 0 &&
              reinterpret_cast<uintptr_t>(values) % CHUNK_BYTES == 0 && row_stride <= INT32_MAX / CHUNK_BYTES;
  }

  __device__ S *at(int64_t row, int64_t column) const { return values + row * row_stride + column * column_stride; }

  __device__ uint4 *chunk_at(int32_t row, int32_t column) const
  {
    return reinterpret_cast<uint4 *>(reinterpret_cast<char *>(values + column) + int64_t{row} * row_bytes);
  }

  // What is not wanted, or lies past the last column, is left undefined. The load is predicated by hand, as in reads.cuh.
  template <bool ALIGNED> __device__ Chunk<S> read_if(bool wanted, int32_t row, int32_t column) const
  {
    Chunk<S> chunk;
    if constexpr (ALIGNED) {
      asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                   : "=r"(chunk.words.x), "=r"(chunk.words.y), "=r"(chunk.words.z), "=r"(chunk.words.w)
                   : "l"(chunk_at(row, column)), "r"(int{wanted && column < columns}));
    } else {
      chunk.words = {};
      UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++)
        if (wanted && column + i < columns) chunk.at[i] = __ldg(at(row, column + i));
    }
    return chunk;
  }

  __device__ void finish(int32_t row, int32_t column, SumOf<S> sum) const
  {
    S *const to = at(row, column);
    *to         = static_cast<S>(add ? static_cast<SumOf<S>>(*to) + sum : sum);
  }

  // Whole chunks are stored as a stream, which leaves the caches to X.
  __device__ void finish(int32_t row, int32_t column, Sums<S> sums) const
  {
    if (!aligned) {
      asm volatile("" : "+r"(column)); // or the compiler would keep every scalar's address in a register
      UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++)
        if (column + i < columns) finish(row, column + i, sums.at[i]);
    } else if (column < columns) {
      uint4 *const to = chunk_at(row, column);
      Chunk<S>     chunk;
      if (add) {
        chunk.words = *to;
        sums.add(1, chunk);
      }
      UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) chunk.at[i] = static_cast<S>(sums.at[i]);
      __stcs(to, chunk.words);
    }
  }
};

DEVICE int log2_of(int power_of_two)
{
  return __ffs(power_of_two) - 1;
}

// The lanes that share a row take a chunk each, side by side. In the widest slabs they take a second one.
struct Lanes {
  int count, own, group;

  __device__ explicit Lanes(int lanes) : count(lanes), own(threadIdx.x & (lanes - 1)), group(threadIdx.x >> log2_of(lanes)) {}
  template <typename S> __device__ int column(int chunk) const { return (chunk * count + own) * CHUNK_SCALARS<S>; }
};

// bfloat16's sums are twice the size of its chunks, so a lane has registers for only one.
template <typename S> constexpr int MOST_CHUNKS  = sizeof(S) == 2 ? 1 : 2;
template <typename S> constexpr int MOST_SCALARS = WIDEST_SLAB / 2 * MOST_CHUNKS<S> / sizeof(S);

// One entry of the product, straight from the CSR arrays. It is slow, and serves rare cases.
static __device__ __noinline__ double plain_sum(const int32_t *row_start, const int32_t *columns, const double *value,
                                                const int32_t *source, const double *x, int64_t x_stride)
{
  double sum = 0;
#pragma unroll 1
  for (int32_t k = row_start[0]; k < row_start[1]; k++) sum += value[source ? source[k] : k] * x[columns[k] * x_stride];
  return sum;
}

DEVICE double plain_sum(const Csr &csr, const Operand<double> &x, int32_t row, int32_t column)
{
  return plain_sum(csr.row_start + row, csr.column, csr.value, csr.source, x.at(0, column), x.row_stride);
}

// Starts a copy into shared memory, which wait_for_copies() ends. Loops keep the address in its short form.
template <typename T> DEVICE void start_copy(unsigned to, const T *from)
{
  if constexpr (sizeof(T) == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
  else if constexpr (sizeof(T) >= 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(sizeof(T)) : "memory");
  else *static_cast<T *>(__cvta_shared_to_generic(to)) = *from;
}

DEVICE unsigned shared_address(const void *pointer)
{
  return __cvta_generic_to_shared(pointer);
}

template <typename T> DEVICE void start_copy(T *to, const T *from)
{
  start_copy(shared_address(to), from);
}

DEVICE void wait_for_copies()
{
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

} // namespace essla
