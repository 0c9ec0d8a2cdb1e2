/* A row's pattern, as the union of its lists in a bitmap. Reading the used words in order gives sorted columns, so only the
   words are ever sorted. Where the right factor has been turned into words, one OR takes up to 32 columns. */
#include "backends/cpu/spgemm/kernels/common.h"

enum { STEP_BYTES = 64, SUMMARY_BITS = 64 };

/* A list's items are words or columns. With `noting`, a word that was clear joins the used ones. */
INLINE uint32_t *mark_items(const void *items, Range range, bool as_words, bool noting, uint32_t *bits, uint32_t *used)
{
  _Pragma("GCC unroll 2") for (int64_t j = range.begin; j < range.end; j++)
  {
    const uint32_t column = as_words ? 0 : ((const uint32_t *)items)[j];
    const Word     word   = as_words ? ((const Word *)items)[j] : (Word){column / WORD_BITS, 1u << column % WORD_BITS};
    const uint32_t before = bits[word.index];
    bits[word.index]      = before | word.bits;
    if (noting) *used = word.index;
    if (noting) used += before == 0;
  }
  return used;
}

INLINE int32_t mark_lists(const Factors *factors, int32_t row, bool as_words, bool noting, const Bitmap *bitmap)
{
  const Factors f     = *factors;
  const char   *items = as_words ? (const char *)f.words : (const char *)f.right.column;
  const int64_t size = as_words ? sizeof(Word) : sizeof(int32_t), step = STEP_BYTES / size;
  const Range   lists = entries_in_row(&f.left, row);
  uint32_t     *bits = bitmap->bits, *used = bitmap->used;
  Word          batch[BATCH + 2 * SHORT_LIST];
  int32_t       count = 0;
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (k > lists.begin && repeats_list(&f, k)) continue;
    const int32_t later = later_list(&f.left, k);
    prefetch(items, size * (as_words ? f.words_of_row[later].begin : f.right.row_start[later]));
    const Range list = as_words ? f.words_of_row[f.left.column[k]] : entries_in_row(&f.right, f.left.column[k]);
    if (list.end - list.begin > SHORT_LIST || list.end > f.right.entries - step) {
      used = mark_items(items, list, as_words, noting, bits, used);
      continue;
    }
    int64_t j = 0;
    do memcpy((char *)batch + size * (count + j), items + size * (list.begin + j), STEP_BYTES);
    while ((j += step) < list.end - list.begin);
    count += list.end - list.begin;
    if (count < BATCH) continue;
    used  = mark_items(batch, (Range){0, count}, as_words, noting, bits, used);
    count = 0;
  }
  return (int32_t)(mark_items(batch, (Range){0, count}, as_words, noting, bits, used) - bitmap->used);
}

/* Each word's place is the count of smaller ones. That is quadratic, but has no branch to mispredict. */
static void sort_by_rank(uint32_t *words, int32_t count)
{
  int32_t unsorted[BATCH + INDEX_LANES], rank[BATCH + INDEX_LANES];
  for (int32_t first = 0; first < count; first += INDEX_LANES) {
    const Indices these   = *(const Indices *)(words + first);
    Indices       smaller = {0};
    for (int32_t i = 0; i < count; i++) smaller -= these > (int32_t)words[i];
    *(Indices *)(unsorted + first) = these;
    *(Indices *)(rank + first)     = smaller;
  }
  for (int32_t i = 0; i < count; i++) words[rank[i]] = (uint32_t)unsorted[i];
}

static void sort_by_summary(uint32_t *words, int32_t count, uint64_t *summary)
{
  uint32_t lowest = UINT32_MAX;
  for (int32_t i = 0; i < count; i++) {
    summary[words[i] / SUMMARY_BITS] |= (uint64_t)1 << words[i] % SUMMARY_BITS;
    lowest = SMALLER(lowest, words[i]);
  }
  for (uint32_t s = lowest / SUMMARY_BITS; count > 0; s++)
    for (; summary[s]; summary[s] &= summary[s] - 1, count--) *words++ = s * SUMMARY_BITS + (uint32_t)__builtin_ctzll(summary[s]);
}

int32_t ISA_NAME(mark_row)(const Factors *factors, int32_t row, int64_t multiplications, Bitmap *bitmap)
{
  const uint32_t *bits  = bitmap->bits;
  uint32_t       *used  = bitmap->used;
  int32_t         count = 0, length = 0;
  /* A heavy row finds its words sooner by looking at them all. */
  if (multiplications >= 2 * (int64_t)bitmap->words) {
    if (factors->words) mark_lists(factors, row, true, false, bitmap);
    else mark_lists(factors, row, false, false, bitmap);
    for (int32_t index = 0, words = bitmap->words; index < words; index++) {
      used[count] = (uint32_t)index;
      count += bits[index] != 0;
    }
  } else {
    count = factors->words ? mark_lists(factors, row, true, true, bitmap) : mark_lists(factors, row, false, true, bitmap);
    /* By the summary, a word takes about as long as six comparisons of vectors. */
    if (count <= BATCH && count * (count / INDEX_LANES - 6) < bitmap->words / SUMMARY_BITS) sort_by_rank(used, count);
    else sort_by_summary(used, count, bitmap->summary);
  }
  for (int32_t i = 0; i < count; i++) length += __builtin_popcount(bits[used[i]]);
  bitmap->used_count = count;
  return length;
}

INLINE int32_t *list_word(int32_t first, uint32_t bits, int32_t *column)
{
#ifdef __AVX512VL__
  const __m512i low  = _mm512_add_epi32(_mm512_set1_epi32(first), _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(16));
  _mm512_storeu_si512(column, _mm512_mask_compress_epi32(low, (__mmask16)bits, low));
  _mm512_storeu_si512(column + __builtin_popcount(bits & 0xffff), _mm512_mask_compress_epi32(high, (__mmask16)(bits >> 16), high));
#else
  /* Four at a time, so that most words take one turn. */
  int32_t *next = column;
  for (uint32_t rest = bits; rest;)
    UNROLLED_FOR (int turn = 0; turn < 4; turn++, rest &= rest - 1) *next++ = first + __builtin_ctz(rest | 1u << (WORD_BITS - 1));
#endif
  return column + __builtin_popcount(bits);
}

void ISA_NAME(list_row)(Bitmap *bitmap, int32_t *column)
{
  uint32_t *bits = bitmap->bits;
  for (const uint32_t *index = bitmap->used, *end = index + bitmap->used_count; index < end; index++) {
    const uint32_t word = bits[*index];
    bits[*index]        = 0;
    if (column) column = list_word((int32_t)*index * WORD_BITS, word, column);
  }
}

void ISA_NAME(shift_row)(const int32_t *from, int32_t length, int32_t shift, int32_t *to)
{
  for (int64_t j = 0; j < length; j += INDEX_LANES) *(Indices *)(to + j) = *(const Indices *)(from + j) + shift;
}
