// What the files of sparse times sparse share.
//
// A stage predicts its size, counts each row's entries, lists their columns in order, and sums their values. Before each pass the
// rows are sorted into bins of like size, and each bin gets a launch of the shape that suits it.
#pragma once
#include "backends/cuda/cuda.cuh"
#include "core/spgemm/backend.h"

namespace essla
{

constexpr int SHORTEST_BITS        = 3; // the first bin takes rows of up to 8 entries, and each later one twice as many
constexpr int LENGTH_CLASSES       = 32 - SHORTEST_BITS;
constexpr int LOADS                = 4;
constexpr int BINS                 = LOADS * LENGTH_CLASSES;
constexpr int SHARED_BIN_BITS      = 8; // a bin of rows up to this length may take in a few shorter ones
constexpr int LARGEST_SUMMED_BLOCK = 3; // larger ones, such as 4 and 6, are made of these
constexpr int STREAMS              = 8; // the device has no more queues, so further bins take turns

constexpr int     HASH_LIMIT_BITS = 12; // the longest row that is hashed, whose table fills a block's shared memory
constexpr int32_t OVERFLOWED      = -1; // in place of a row's length, if its predicted table was too small

// A warp numbers its segments' entries in 32 bits. A longer segment that is sorted overflows any table, and so takes a bitmap.
constexpr uint32_t LONGEST_SEGMENT = 1 << 26;

// For each row, whether it has the columns of the row before. Both are NULL if nobody has looked.
struct Twins {
  const bool *left, *right;
};

struct Factors {
  Csr   left, right;
  bool  is_tidy = false; // each row of `right` is sorted and repeats no column
  Twins twins   = {};
};

// What the prediction learns.
struct RowCensus {
  RowClass classes[ROW_CLASSES];
  int64_t  fewest_entries;  // a lower bound, if the right factor is tidy
  int32_t  disorder;        // entries of the right factor that do not exceed the one before them in their row
  int32_t  longest_segment; // if any exceeds LONGEST_SEGMENT
  int32_t  widest_sample;   // columns from a sampled row's first to its last
};

// What binning learns of a chunk.
struct Tally {
  int64_t entries;
  int32_t rows[BINS];
  int32_t overflows;
};

union Counters {
  RowCensus census;
  Tally     tally;
  bool      misfit; // for a size of block
};

struct RowChunk {
  int32_t first_row, rows;
  Tally   tally;
};

struct Bin {
  int            length_bits;
  int            load; // from 0 to LOADS - 1, by the entries in the row of the left factor
  const int32_t *rows;
  int32_t        count;
  const int32_t *count_on_device; // or NULL; if there is one, `count` blocks take turns at the rows
};

// A stage's plan. Its device memory is one allocation, at `counters`.
struct Workspace {
  Counters    *counters;
  int32_t     *list;       // one chunk's rows, bin after bin; between uses, a scan's space
  bool        *twin_marks; // room for `twins`, or NULL under a limit
  Twins        twins;
  size_t       bytes, list_bytes;
  RowChunk    *chunks; // on the host
  int32_t      chunk_count;
  bool         is_tidy;
  int32_t      block;       // rows for each that is listed: 1, until the numeric phase finds factors made of blocks
  int32_t      usual_width; // of a row, from its first column to its last
  cudaStream_t side_streams[STREAMS - 1];
  cudaEvent_t  fork, join;
};

inline Workspace &workspace_of(const Stage *stage)
{
  return *static_cast<Workspace *>(stage->plan);
}

inline Factors factors_of(const Stage *stage)
{
  return {stage->left, stage->right, workspace_of(stage).is_tidy, workspace_of(stage).twins};
}

// Of the least power of two that reaches the count.
inline int bits_to_reach(double count)
{
  int bits = 0;
  while (static_cast<double>(int64_t{1} << bits) < count) bits++;
  return bits;
}

// With this many multiplications for each entry, shorter probes repay tables of twice the size, and twins are worth looking for.
inline bool compresses_well(const Stage *stage)
{
  constexpr int WELL = 4;
  return stage->predicted.multiplications >= WELL * stage->predicted.entries;
}

// Of the smallest team. A smaller one would read its row of the left factor in scraps.
inline int reading_bits(const Stage *stage)
{
  constexpr double ENTRIES_EACH = 6;
  constexpr int    MOST_BITS    = 4;
  const int        bits         = bits_to_reach(stage->left.entries / ENTRIES_EACH / stage->left.rows);
  return SMALLER(LARGER(bits, 1), MOST_BITS);
}

inline EsslaStatus clear(const Execution *run, void *memory, size_t bytes)
{
  return status_of(cudaMemsetAsync(memory, 0, bytes, stream_of(run)));
}

// predict.cu. `multiplications` gets each row's, up to INT32_MAX.
EsslaStatus take_census(const Execution *run, const Csr &left, const Csr &right, int32_t *multiplications, RowCensus *on_device,
                        RowCensus *census);
Prediction  prediction_from(const RowCensus &census, int32_t columns);
EsslaStatus predict_product(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction);
EsslaStatus predict_entries(const Execution *run, const Csr *left, const Csr *right, int64_t *entries);
EsslaStatus count_classes(const Execution *run, const Csr &left, const Csr &right, RowCensus *census);

// cost.cu
EsslaStatus estimate_product(const Execution *run, const Stage *stage, int count, Estimate *estimates);

// workspace.cu
EsslaStatus allocate_recorded(Stage *stage, size_t bytes, void *pointer);
EsslaStatus make_workspace(const Execution *run, Stage *stage);
void        release_workspace(Stage *stage);
EsslaStatus scan_lengths(const Execution *run, const Stage *stage, const RowChunk &chunk);
// Adds up the rows + 1 numbers as they run. If `space` is NULL, it only sets the bytes that it needs there.
EsslaStatus scan_offsets_in_place(const Execution *run, void *space, size_t *bytes, int32_t *offsets, int32_t rows);

// bins.cu. Until its chunk is scanned, a row's length is in the result's row_start, at the row's end.
enum class Lengths { PLAIN, SCANNED };
using BinPass = EsslaStatus(const Execution *run, const Stage *stage, const Bin &bin);
EsslaStatus tally_rows(const Execution *run, const Stage *stage, const RowChunk &chunk, Lengths lengths);
EsslaStatus list_rows(const Execution *run, const Stage *stage, const RowChunk &chunk, Lengths lengths);
EsslaStatus for_each_bin(const Execution *run, const Stage *stage, const RowChunk &chunk, BinPass *pass);

// twins.cu
EsslaStatus find_twins(const Execution *run, const Stage *stage);

// blocks.cu. The size of the dense blocks that the whole left factor is made of, where each selects rows with the same columns; or 1.
EsslaStatus find_block(const Execution *run, const Stage *stage, int32_t *block);

// hash.cu and bitmap.cu
BinPass     count_by_hash, fill_by_hash, count_by_bitmap, fill_by_bitmap;
EsslaStatus count_samples(const Execution *run, const Csr &left, const Csr &right, bool is_order_known, RowCensus *on_device);

// symbolic.cu and numeric.cu
bool        is_hashed(const Stage *stage, int length_bits, int load);
EsslaStatus analyse_product(const Execution *run, Stage *stage, bool with_values);
EsslaStatus compute_product(const Execution *run, Stage *stage, double *values);

} // namespace essla
