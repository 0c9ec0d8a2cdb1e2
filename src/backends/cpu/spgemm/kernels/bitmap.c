/* A row's pattern, as the union of its lists in a map of the columns. Reading the map in order gives them sorted. There are four
   ways to fill it, which differ in how the row's part of the map is found again:

     ALL_BITS      a heavy row looks at the whole bitmap;
     FLAGGED_BITS  most rows flag the cache lines that they write, and look at those;
     NOTED_BITS    a light row of a wide matrix notes each word as it is first written, and sorts the words;
     BYTES         a narrow matrix has a byte for each column, and flags its lines. No store then waits for the one before.

   Where the right factor has been turned into words, one OR takes up to 32 columns. */
#include "backends/cpu/spgemm/kernels/bits.h"

typedef enum { ALL_BITS, FLAGGED_BITS, NOTED_BITS, BYTES } Marking;

enum {
  MOST_STEPS        = 4,  /* of a list that joins a batch */
  MOST_SORTED_WORDS = 512 /* the sort is quadratic */
};

/* A list's items are words or columns. Returns the end of the noted words. */
INLINE uint32_t *mark_items(const void *items, Range range, bool as_words, Marking marking, const Bitmap *bitmap, uint32_t *used)
{
  uint32_t *bits  = bitmap->bits;
  uint8_t  *flags = bitmap->flags, *bytes = bitmap->bytes;
  for (int64_t j = range.begin; j < range.end; j++) {
    const uint32_t column = as_words ? 0 : ((const uint32_t *)items)[j];
    if (marking == BYTES) {
      bytes[column] = flags[column / LINE_BYTES] = UINT8_MAX;
      continue;
    }
    const Word     word   = as_words ? ((const Word *)items)[j] : (Word){column / WORD_BITS, 1u << column % WORD_BITS};
    const uint32_t before = bits[word.index];
    bits[word.index]      = before | word.bits;
    if (marking == FLAGGED_BITS) flags[word.index / LINE_WORDS] = UINT8_MAX;
    if (marking != NOTED_BITS) continue;
    *used = word.index;
    used += before == 0;
  }
  return used;
}

INLINE Range list_of(const Factors *factors, int32_t k, bool as_words)
{
  const int32_t row = factors->left.column[k];
  return as_words ? factors->words_of_row[row] : entries_in_row(&factors->right, row);
}

INLINE uint32_t *mark_lists(const Factors *shared, int32_t row, bool as_words, Marking marking, const Bitmap *bitmap)
{
  const Factors factors = *shared; /* which stores to bytes cannot change */
  const char   *items   = as_words ? (const char *)factors.words : (const char *)factors.right.column;
  const int64_t size = as_words ? sizeof(Word) : sizeof(int32_t), step = (int64_t)sizeof(Step) / size;
  const bool    tiny  = has_tiny_rows(&factors.right);
  const Range   lists = entries_in_row(&factors.left, row);
  uint32_t     *used  = bitmap->used;
  Word          batch[BATCH + MOST_STEPS * STEP];
  int32_t       count = 0;
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (k > lists.begin && repeats_list(&factors, k)) continue;
    if (!tiny) prefetch_lines(items + size * list_of(&factors, later_entry(&factors.left, k), as_words).begin, 2);
    const Range   list   = list_of(&factors, k, as_words);
    const int32_t length = list.end - list.begin;
    if (length > MOST_STEPS * step || list.begin > factors.right.entries - MOST_STEPS * step) {
      used = mark_items(items, list, as_words, marking, bitmap, used);
      continue;
    }
    const Step *from = (const Step *)(items + size * list.begin);
    Step       *to   = (Step *)((char *)batch + size * count);
    to[0]            = from[0];
    if (!tiny || length > step) to[1] = from[1];
    if (length > 2 * step)
      UNROLLED_FOR (int s = 2; s < MOST_STEPS; s++) to[s] = from[s];
    count += length;
    if (count < BATCH) continue;
    used  = mark_items(batch, (Range){0, count}, as_words, marking, bitmap, used);
    count = 0;
  }
  return mark_items(batch, (Range){0, count}, as_words, marking, bitmap, used);
}

INLINE uint32_t *mark_row(const Factors *factors, int32_t row, Marking marking, const Bitmap *bitmap)
{
  return factors->words ? mark_lists(factors, row, true, marking, bitmap) : mark_lists(factors, row, false, marking, bitmap);
}

/* Each word's place is the count of smaller ones, which takes no branch that could be mispredicted. */
static void sort_by_rank(uint32_t *words, int64_t count)
{
  int32_t unsorted[MOST_SORTED_WORDS], rank[MOST_SORTED_WORDS];
  for (int64_t first = 0; first < count; first += INDEX_LANES) {
    const Indices these   = *(const Indices *)(words + first);
    Indices       smaller = {0};
    for (int64_t i = 0; i < count; i++) smaller -= these > (int32_t)words[i];
    *(Indices *)(unsorted + first) = these;
    *(Indices *)(rank + first)     = smaller;
  }
  for (int64_t i = 0; i < count; i++) words[rank[i]] = (uint32_t)unsorted[i];
}

INLINE uint32_t *list_line(const uint32_t *bits, int64_t line, uint32_t *used)
{
  return list_16_bits((uint32_t)line * LINE_WORDS, nonzero_words(bits + line * LINE_WORDS), used);
}

/* Returns the end of the used words, which are in order. Looking at a line of the bitmap costs as much as flagging four items,
   and looking at a line of flags as much as noting half of one. */
INLINE uint32_t *find_words(const Factors *factors, int32_t row, int64_t multiplications, const Bitmap *bitmap)
{
  const int64_t   lines = bitmap->lines;
  const uint32_t *bits  = bitmap->bits;
  uint32_t       *end   = bitmap->used;
  if (multiplications >= 4 * lines) {
    mark_row(factors, row, ALL_BITS, bitmap);
    for (int64_t line = 0; line < lines; line++) end = list_line(bits, line, end);
  } else if (multiplications > SMALLER(STEP + lines / LINE_BYTES / 2, MOST_SORTED_WORDS)) {
    mark_row(factors, row, FLAGGED_BITS, bitmap);
    uint8_t *flags = bitmap->flags;
    for (int64_t first = 0; first < lines; first += LINE_BYTES)
      for (uint64_t flagged = take_flags(flags + first); flagged; flagged &= flagged - 1)
        end = list_line(bits, first + __builtin_ctzll(flagged), end);
  } else {
    end = mark_row(factors, row, NOTED_BITS, bitmap);
    sort_by_rank(bitmap->used, end - bitmap->used);
  }
  return end;
}

static int32_t find_in_bytes(const Factors *factors, int32_t row, const Bitmap *bitmap, uint32_t *column)
{
  uint8_t *flags = bitmap->flags, *bytes = bitmap->bytes;
  int32_t  length = 0;
  mark_lists(factors, row, false, BYTES, bitmap);
  for (int64_t first = 0, lines = divide_up(factors->right.columns, LINE_BYTES); first < lines; first += LINE_BYTES)
    for (uint64_t flagged = take_flags(flags + first); flagged; flagged &= flagged - 1) {
      const uint32_t start = (uint32_t)(first + __builtin_ctzll(flagged)) * LINE_BYTES;
      const uint64_t bits  = take_flags(bytes + start);
      if (column) list_32_bits(start + 32, (uint32_t)(bits >> 32), list_32_bits(start, (uint32_t)bits, column + length));
      length += __builtin_popcountll(bits);
    }
  return length;
}

int32_t ISA_NAME(find_in_bitmap)(const Factors *factors, int32_t row, int64_t multiplications, const Bitmap *bitmap, int32_t *column)
{
  /* Bytes have eight times as many flags to look at. */
  if (bitmap->bytes && factors->right.columns / (LINE_BYTES * LINE_BYTES) <= STEP + multiplications / 2)
    return find_in_bytes(factors, row, bitmap, (uint32_t *)column);
  uint32_t *bits   = bitmap->bits;
  int32_t   length = 0;
  for (const uint32_t *used = bitmap->used, *end = find_words(factors, row, multiplications, bitmap); used < end; used++) {
    const uint32_t index = *used, word = bits[index];
    bits[index] = 0;
    if (column) list_32_bits(index * WORD_BITS, word, (uint32_t *)column + length);
    length += __builtin_popcount(word);
  }
  return length;
}

void ISA_NAME(shift_row)(const int32_t *from, int32_t length, int32_t shift, int32_t *to)
{
  for (int64_t j = 0; j < length; j += INDEX_LANES) *(Indices *)(to + j) = *(const Indices *)(from + j) + shift;
}
