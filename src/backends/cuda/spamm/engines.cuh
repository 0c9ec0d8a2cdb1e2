// How a block's threads multiply tiles that are in shared memory. Every warp has the same piece of all 16 tiles of a patch, so a product
// that is skipped spares all warps alike.
//
// An engine takes DEPTH columns of the left tile at a time. A thread's sums are pairs of neighbours in a row, at row(pair) and
// column(pair). The strides keep each load clear of bank conflicts.
#pragma once
#include "backends/cuda/spamm/share.cuh"

namespace essla::spamm
{

// An instruction that is predicated off still takes its turn. So the slower a product, the more branches repay leaving it out.
enum class Skipping { BY_PREDICATES, BY_ROWS, BY_CHOICES };

// The tensor cores' layout: a warp has 16 rows and 8 ACROSS columns.
template <int ACROSS> struct Fragments {
  static constexpr int PAIRS = 2 * ACROSS, WARPS_ACROSS = TILE_EDGE / 8 / ACROSS, THREADS = 2 * WARPS_ACROSS * WARP;

  DEVICE int first_row() { return threadIdx.x / WARP / WARPS_ACROSS * 16; }
  DEVICE int first_column() { return threadIdx.x / WARP % WARPS_ACROSS * 8 * ACROSS; }
  DEVICE int group() { return lane_number() / 4; }
  DEVICE int member() { return lane_number() % 4; }
  DEVICE int row(int pair) { return first_row() + group() + pair % 2 * 8; }
  DEVICE int column(int pair) { return first_column() + 2 * member() + pair / 2 * 8; }
};

template <typename Number, int COUNT> struct Registers {
  Number at[COUNT];
};

struct Fp64Engine : Fragments<1> {
  using Real                  = double;
  using Sum                   = double;
  using Left                  = Registers<double, 4>;
  using Right                 = Registers<double, 2>;
  static constexpr int  DEPTH = 8, LEFT_STRIDE = 36, RIGHT_STRIDE = 36, STAGES = 2, BLOCKS = 1;
  static constexpr auto SKIPPING = Skipping::BY_CHOICES;

  DEVICE Left load_left(const Real *tile, int k)
  {
    const Real *at = tile + row(0) * LEFT_STRIDE + k + member();
    return {at[0], at[8 * LEFT_STRIDE], at[4], at[8 * LEFT_STRIDE + 4]};
  }

  DEVICE Right load_right(const Real *tile, int k)
  {
    const Real *at = tile + (k + member()) * RIGHT_STRIDE + first_column() + group();
    return {at[0], at[4 * RIGHT_STRIDE]};
  }

  DEVICE void multiply(Sum *s, const Left &a, const Right &b)
  {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(s[0]), "+d"(s[1]), "+d"(s[2]), "+d"(s[3])
        : "d"(a.at[0]), "d"(a.at[1]), "d"(a.at[2]), "d"(a.at[3]), "d"(b.at[0]), "d"(b.at[1]));
#else
    UNROLLED_FOR (int k = 0; k < 4; k++)
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(s[k % 2 * 2]), "+d"(s[k % 2 * 2 + 1])
          : "d"(a.at[k]), "d"(b.at[k / 2]));
#endif
  }
};

struct Tf32Engine : Fragments<2> {
  using Real                  = float;
  using Sum                   = float;
  using Left                  = Registers<uint32_t, 4>;
  using Right                 = Left;
  static constexpr int  DEPTH = 8, LEFT_STRIDE = 36, RIGHT_STRIDE = 40, STAGES = 2, BLOCKS = 2;
  static constexpr auto SKIPPING = Skipping::BY_PREDICATES;

  DEVICE uint32_t rounded(float value)
  {
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
  }

  DEVICE Left load_left(const Real *tile, int k)
  {
    const Real *at = tile + row(0) * LEFT_STRIDE + k + member();
    return {rounded(at[0]), rounded(at[8 * LEFT_STRIDE]), rounded(at[4]), rounded(at[8 * LEFT_STRIDE + 4])};
  }

  DEVICE Right load_right(const Real *tile, int k)
  {
    const Real *at = tile + (k + member()) * RIGHT_STRIDE + first_column() + group();
    return {rounded(at[0]), rounded(at[4 * RIGHT_STRIDE]), rounded(at[8]), rounded(at[4 * RIGHT_STRIDE + 8])};
  }

  DEVICE void multiply(Sum *s, const Left &a, const Right &b)
  {
    UNROLLED_FOR (int half = 0; half < 2; half++, s += 4)
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
          : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[2 * half]), "r"(b.at[2 * half + 1]));
  }
};

struct Bf16Engine : Fragments<2> {
  using Real                  = __nv_bfloat16;
  using Sum                   = float;
  using Left                  = Registers<uint32_t, 4>;
  using Right                 = Left;
  static constexpr int  DEPTH = 16, LEFT_STRIDE = 40, RIGHT_STRIDE = 40, STAGES = 4, BLOCKS = 2;
  static constexpr auto SKIPPING = Skipping::BY_PREDICATES;

  // Of this lane's row, in one of the four 8 x 8 quarters of a 16 x 16 piece.
  DEVICE uint32_t address(const Real *tile, int row, int column)
  {
    return static_cast<uint32_t>(
        __cvta_generic_to_shared(tile + (row + lane_number() % 16) * LEFT_STRIDE + column + lane_number() / 16 * 8));
  }

  DEVICE Left load_left(const Real *tile, int k)
  {
    Left a;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a.at[0]), "=r"(a.at[1]), "=r"(a.at[2]), "=r"(a.at[3])
                 : "r"(address(tile, first_row(), k)));
    return a;
  }

  DEVICE Right load_right(const Real *tile, int k)
  {
    Right b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(b.at[0]), "=r"(b.at[1]), "=r"(b.at[2]), "=r"(b.at[3])
                 : "r"(address(tile, k, first_column())));
    return b;
  }

  DEVICE void multiply(Sum *s, const Left &a, const Right &b)
  {
    UNROLLED_FOR (int half = 0; half < 2; half++, s += 4)
      asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
          : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[2 * half]), "r"(b.at[2 * half + 1]));
  }
};

// No tensor cores: a thread has two columns of two rows.
struct Fp32Engine {
  using Real                  = float;
  using Sum                   = float;
  using Left                  = Registers<Run<float, 2>, 2>;
  using Right                 = Left;
  static constexpr int  PAIRS = 2, THREADS = 256, DEPTH = 2, LEFT_STRIDE = 36, RIGHT_STRIDE = 32, STAGES = 2, BLOCKS = 2;
  static constexpr auto SKIPPING = Skipping::BY_ROWS;

  DEVICE int row(int pair) { return threadIdx.x / 16 + 16 * pair; }
  DEVICE int column(int) { return threadIdx.x % 16 * 2; }
  DEVICE Run<float, 2> two(const Real *first) { return *reinterpret_cast<const Run<float, 2> *>(first); }
  DEVICE Left  load_left(const Real *tile, int k) { return {two(tile + row(0) * LEFT_STRIDE + k), two(tile + row(1) * LEFT_STRIDE + k)}; }
  DEVICE Right load_right(const Real *tile, int k)
  {
    return {two(tile + k * RIGHT_STRIDE + column(0)), two(tile + (k + 1) * RIGHT_STRIDE + column(0))};
  }

  DEVICE void multiply(Sum *s, const Left &a, const Right &b)
  {
    UNROLLED_FOR (int k = 0; k < DEPTH; k++)
      UNROLLED_FOR (int n = 0; n < 2 * PAIRS; n++) s[n] += a.at[n / 2].value[k] * b.at[k].value[n % 2];
  }
};

} // namespace essla::spamm
