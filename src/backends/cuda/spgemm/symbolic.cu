// The symbolic phase: predict, count each row in a table of its predicted size, scan, and list each row's columns in order.
#include "backends/cuda/spgemm/spgemm.cuh"

namespace essla
{

constexpr float SLOTS_PER_ENTRY    = 1.2f; // of a row's bound, in the table that counts it
constexpr float ROW_MARGIN         = 1.5f; // few rows exceed their predicted length by more, and those are counted again
constexpr int   RESULT_MARGIN      = 16;   // the columns get this fraction more room than is predicted
constexpr int   RESCUE_BLOCKS      = 1024; // take turns at the overflows, whose number the host does not wait for
constexpr int   ALWAYS_HASHED_BITS = 9;    // up to here a team is a warp or two, and a bitmap's block would idle
constexpr int   COLUMNS_PER_ENTRY  = 128;  // in a row denser than this, reading a bitmap costs less than a sort
constexpr int   RESCUE_LOAD        = 2;    // nothing is known of those rows, so they get the widest window

struct Ratios {
  float of[32]; // entries per multiplication, for the classes of the counts up to INT32_MAX
};

// Replaces each row's multiplications by half of the slots that it needs, since a bin's tables have two for each entry.
static __global__ void size_tables(int32_t rows, int32_t columns, const __grid_constant__ Ratios ratios, int32_t *lengths)
{
  if (thread_number() >= rows) return;
  const int32_t multiplications = lengths[thread_number()];
  const float   predicted       = ratios.of[class_of_row(multiplications)] * multiplications;
  const float   bound           = fminf(ROW_MARGIN * predicted, SMALLER(multiplications, columns));
  lengths[thread_number()]      = ceilf(SLOTS_PER_ENTRY / 2 * bound);
}

static __global__ void list_overflows(int32_t first_row, int32_t rows, const int32_t *lengths, int32_t *list, int32_t *count)
{
  const int64_t row = first_row + thread_number();
  if (thread_number() < rows && lengths[row] == OVERFLOWED) list[atomicAdd(count, 1)] = row;
}

bool is_hashed(const Stage *stage, int length_bits, int load)
{
  const bool is_sparse = length_bits <= bits_to_reach(workspace_of(stage).usual_width / COLUMNS_PER_ENTRY);
  return load < LOADS - 1 && (length_bits <= ALWAYS_HASHED_BITS || (is_sparse && length_bits <= HASH_LIMIT_BITS));
}

static EsslaStatus count_bin(const Execution *run, const Stage *stage, const Bin &bin)
{
  return (is_hashed(stage, bin.length_bits, bin.load) ? count_by_hash : count_by_bitmap)(run, stage, bin);
}

static EsslaStatus fill_bin(const Execution *run, const Stage *stage, const Bin &bin)
{
  return (is_hashed(stage, bin.length_bits, bin.load) ? fill_by_hash : fill_by_bitmap)(run, stage, bin);
}

static EsslaStatus predict_rows(const Execution *run, Stage *stage)
{
  Workspace &workspace = workspace_of(stage);
  RowCensus  census;
  TRY(clear(run, stage->row_start, sizeof(int32_t)));
  TRY(take_census(run, stage->left, stage->right, stage->row_start + 1, &workspace.counters->census, &census));
  stage->predicted      = prediction_from(census, stage->right.columns);
  workspace.is_tidy     = census.disorder == 0;
  workspace.usual_width = census.widest_sample;
  if (workspace.is_tidy) TRY(essla_check_result_size(stage, census.fewest_entries));
  else if (census.longest_segment > static_cast<int32_t>(LONGEST_SEGMENT))
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "a factor with a row of %d entries must have sorted rows without repeated columns on a GPU",
                   census.longest_segment);

  Ratios ratios;
  for (int which = 0; which < 32; which++) ratios.of[which] = static_cast<float>(class_ratio(census.classes, which));
  return launch(size_tables, thread_for_each(stage->left.rows), run, stage->left.rows, stage->right.columns, ratios, stage->row_start + 1);
}

static EsslaStatus fetch_tally(const Execution *run, const Stage *stage, RowChunk *chunk)
{
  return copy(run, &chunk->tally, &workspace_of(stage).counters->tally, sizeof chunk->tally);
}

static EsslaStatus count_overflows(const Execution *run, const Stage *stage, const RowChunk &chunk)
{
  const Workspace &workspace = workspace_of(stage);
  int32_t *const   count     = &workspace.counters->tally.overflows;
  TRY(clear(run, count, sizeof *count));
  TRY(launch(list_overflows, thread_for_each(chunk.rows), run, chunk.first_row, chunk.rows, stage->row_start + 1, workspace.list, count));
  return count_by_bitmap(run, stage, {0, RESCUE_LOAD, workspace.list, SMALLER(chunk.rows, RESCUE_BLOCKS), count});
}

// Leaves the kernels running, and the tally of the true lengths to be fetched.
static EsslaStatus start_counting(const Execution *run, const Stage *stage, RowChunk *chunk)
{
  TRY(tally_rows(run, stage, *chunk, Lengths::PLAIN));
  TRY(fetch_tally(run, stage, chunk));
  TRY(list_rows(run, stage, *chunk, Lengths::PLAIN));
  TRY(for_each_bin(run, stage, *chunk, count_bin));
  TRY(count_overflows(run, stage, *chunk));
  TRY(scan_lengths(run, stage, *chunk));
  return tally_rows(run, stage, *chunk, Lengths::SCANNED);
}

// Returns the room that it got. It takes none if the result might yet be refused, or if the margin might break a limit.
static int64_t reserve_predicted_columns(Stage *stage)
{
  const Prediction &predicted = stage->predicted;
  const int64_t     most      = SMALLER(predicted.multiplications, static_cast<int64_t>(stage->left.rows) * stage->right.columns);
  const int64_t     room      = SMALLER(predicted.entries + predicted.entries / RESULT_MARGIN, most);
  if (most > INT32_MAX || stage->workspace_limit > 0) return 0;
  return allocate_recorded(stage, room * sizeof(int32_t), &stage->column) == ESSLA_OK ? room : 0;
}

// Keeps the predicted room if it is neither too small nor wasteful.
static EsslaStatus settle_columns(Stage *stage, int64_t room)
{
  if (stage->column && room >= stage->entries && room - stage->entries <= stage->entries / (RESULT_MARGIN / 4)) return ESSLA_OK;
  release(stage->column);
  stage->column = nullptr;
  record_bytes(stage->ledger, -room * static_cast<int64_t>(sizeof(int32_t)));
  return allocate_recorded(stage, stage->entries * sizeof(int32_t), &stage->column);
}

static EsslaStatus count_rows(const Execution *run, Stage *stage)
{
  const Workspace &workspace = workspace_of(stage);
  int64_t          entries = 0, room = 0;
  for (int32_t i = 0; i < workspace.chunk_count; i++) {
    TRY(start_counting(run, stage, &workspace.chunks[i]));
    if (i == 0) room = reserve_predicted_columns(stage); // while the kernels run
    TRY(fetch_tally(run, stage, &workspace.chunks[i]));
    entries += workspace.chunks[i].tally.entries;
    TRY(essla_check_result_size(stage, entries));
  }
  stage->entries = static_cast<int32_t>(entries);
  return settle_columns(stage, room);
}

// From here on, the first row of each row of blocks stands for them all.
static EsslaStatus list_first_rows(const Execution *run, const Stage *stage, int32_t block)
{
  Workspace &workspace = workspace_of(stage);
  workspace.block      = block;
  for (int32_t i = 0; i < workspace.chunk_count; i++) {
    RowChunk &chunk = workspace.chunks[i];
    TRY(tally_rows(run, stage, chunk, Lengths::SCANNED));
    TRY(copy(run, chunk.tally.rows, workspace.counters->tally.rows, sizeof chunk.tally.rows));
  }
  return list_rows(run, stage, workspace.chunks[0], Lengths::SCANNED);
}

EsslaStatus analyse_product(const Execution *run, Stage *stage, bool with_values)
{
  TRY(allocate_recorded(stage, (static_cast<size_t>(stage->left.rows) + 1) * sizeof(int32_t), &stage->row_start));
  TRY(make_workspace(run, stage));
  TRY(predict_rows(run, stage));
  int32_t block;
  TRY(find_block(run, stage, &block));
  TRY(find_twins(run, stage));
  TRY(count_rows(run, stage));
  const Workspace &workspace = workspace_of(stage);
  for (int32_t i = 0; i < workspace.chunk_count; i++) {
    TRY(list_rows(run, stage, workspace.chunks[i], Lengths::SCANNED));
    TRY(for_each_bin(run, stage, workspace.chunks[i], fill_bin));
  }
  if (with_values) TRY(allocate_recorded(stage, stage->entries * sizeof(double), &stage->value)); // while the kernels run
  if (block > 1) TRY(list_first_rows(run, stage, block));
  return with_values ? compute_product(run, stage, stage->value) : ESSLA_OK;
}

} // namespace essla
