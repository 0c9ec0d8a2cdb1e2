/* One row's pattern, by the accumulator that suits it. */
#include "backends/cpu/spgemm/spgemm.h"

/* The bitmap spans all columns, and may take a quarter of the thread's budget. */
EsslaStatus essla_open_finder(const Execution *run, const Stage *stage, int64_t budget, Finder *finder)
{
  const int64_t words = divide_up(stage->right.columns, WORD_BITS), summary_words = divide_up(words, 64);
  const int64_t clear_bytes = 8 * summary_words + 4 * words, bytes = clear_bytes + 4 * (words + WRITE_SLACK);
  *finder = (Finder){.kernels = essla_spgemm_kernels(run), .accumulator = stage->accumulator, .most_merged_terms = mergeable_terms(budget)};
  if (!suits_dense(stage->accumulator) || bytes > budget / 4) return ESSLA_OK;
  TRY(essla_reserve(&finder->bitmap_room, bytes));
  uint64_t *summary = memset(finder->bitmap_room.memory, 0, (size_t)clear_bytes);
  uint32_t *bits    = (uint32_t *)(summary + summary_words);
  finder->bitmap    = (Bitmap){.words = (int32_t)words, .bits = bits, .used = bits + words, .summary = summary};
  return ESSLA_OK;
}

EsslaStatus essla_find_row(Finder *finder, const Factors *factors, int32_t row, int64_t multiplications, int32_t *length)
{
  const int32_t lists     = csr_row_length(&factors->left, row);
  const bool    mergeable = suits_merge(finder->accumulator, lists) && multiplications <= finder->most_merged_terms;
  finder->found           = NULL;
  if (finder->bitmap.bits && !(mergeable && lists <= T[2]))
    *length = finder->kernels->mark_row(factors, row, multiplications, &finder->bitmap);
  else if (mergeable) {
    TRY(essla_reserve(&finder->buffers, finder->most_merged_terms * 3 * (int64_t)sizeof(int32_t)));
    *length = essla_merge_pattern(factors, row, finder->buffers.memory, (int32_t)multiplications, &finder->found);
  } else return essla_hash_pattern(finder, factors, row, multiplications, length);
  return ESSLA_OK;
}

void essla_list_row(Finder *finder, int32_t length, int32_t *column)
{
  if (!finder->found) finder->kernels->list_row(&finder->bitmap, column);
  else if (column) memcpy(column, finder->found, (size_t)length * sizeof *column);
}

/* Returns the bytes that it held. */
int64_t essla_close_finder(Finder *finder)
{
  free(finder->bitmap_room.memory);
  free(finder->table.memory);
  free(finder->buffers.memory);
  return finder->bitmap_room.bytes + finder->table.bytes + finder->buffers.bytes;
}
