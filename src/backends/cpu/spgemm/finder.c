/* One row's pattern, by the accumulator that suits it. */
#include "backends/cpu/spgemm/choose.h"

enum { WIDEST_BYTE_MAP = 1 << 19 /* half of the second-level cache */ };

/* The multiplications up to which rows are predicted to be short enough. */
static int64_t peelable_terms(const Survey *survey)
{
  int64_t terms = LONGEST_PEELED_ROW;
  if (survey->stage->accumulator != ESSLA_ACCUMULATOR_AUTO) return 0;
  while (terms < MOST_PEELED_TERMS && (double)terms * class_ratio(survey->classes, class_of_row(terms)) < LONGEST_PEELED_ROW) terms++;
  return terms;
}

/* The maps span all columns, and may take half of the thread's budget. Bytes serve only a right factor without words. */
EsslaStatus essla_open_finder(const Survey *survey, int64_t budget, Finder *finder)
{
  const Stage  *stage   = survey->stage;
  const int64_t columns = round_up(stage->right.columns, (int64_t)LINE_WORDS * WORD_BITS), bit_bytes = columns / 8;
  const int64_t byte_count  = !survey->factors.words && columns <= SMALLER(WIDEST_BYTE_MAP, budget / 4) ? columns : 0;
  const int64_t flag_count  = round_up(LARGER(bit_bytes, byte_count) / LINE_BYTES, LINE_BYTES);
  const int64_t clear_bytes = flag_count + byte_count + bit_bytes,
                bytes       = clear_bytes + bit_bytes + WRITE_SLACK * (int64_t)sizeof(uint32_t);
  *finder                   = (Finder){.kernels = essla_spgemm_kernels(survey->run),

                                       .most_merged_lists = essla_most_merged_lists(stage->accumulator),
                                       .most_merged_terms = mergeable_terms(budget),
                                       .most_peeled_terms = peelable_terms(survey)};
  if (!suits_dense(stage->accumulator) || bytes > budget / 2) return ESSLA_OK;
  TRY(essla_reserve(&finder->bitmap_room, bytes));
  uint8_t *flags = memset(finder->bitmap_room.memory, 0, (size_t)clear_bytes), *bits = flags + flag_count + byte_count;
  finder->bitmap = (Bitmap){(int32_t)(bit_bytes / LINE_BYTES), flags, (uint32_t *)bits, (uint32_t *)(bits + bit_bytes),
                            byte_count ? flags + flag_count : NULL};
  return ESSLA_OK;
}

EsslaStatus essla_find_row(Finder *finder, const Factors *factors, int32_t row, int64_t multiplications, int32_t *column, int32_t *length)
{
  if (column && multiplications <= finder->most_peeled_terms) {
    *length = finder->kernels->peel_row(factors, row, (int32_t)multiplications, column);
    return ESSLA_OK;
  }
  const int32_t  lists     = csr_row_length(&factors->left, row);
  const bool     mergeable = lists <= finder->most_merged_lists && multiplications <= finder->most_merged_terms;
  const int32_t *found;
  /* A single list needs only copying, which is what a merge does with it. */
  if (finder->bitmap.bits && !(mergeable && lists == 1)) {
    *length = finder->kernels->find_in_bitmap(factors, row, multiplications, &finder->bitmap, column);
    return ESSLA_OK;
  }
  if (mergeable) {
    TRY(essla_reserve(&finder->buffers, finder->most_merged_terms * 3 * (int64_t)sizeof(int32_t)));
    *length = essla_merge_pattern(factors, row, finder->buffers.memory, (int32_t)multiplications, &found);
  } else {
    TRY(essla_hash_pattern(factors, row, multiplications, &finder->table, length));
    found = column ? essla_sort_columns(finder->table.memory, *length) : NULL;
  }
  if (column) memcpy(column, found, (size_t)*length * sizeof *column);
  return ESSLA_OK;
}

/* Returns the bytes that it held. */
int64_t essla_close_finder(Finder *finder)
{
  free(finder->bitmap_room.memory);
  free(finder->table.memory);
  free(finder->buffers.memory);
  return finder->bitmap_room.bytes + finder->table.bytes + finder->buffers.bytes;
}
