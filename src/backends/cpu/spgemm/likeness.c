/* What makes a factor's pattern cheaper to read: rows that are like their neighbours, and columns that share a word. */
#include "backends/cpu/spgemm/spgemm.h"

static Likeness likeness_of(const Csr *csr, int32_t row)
{
  const int32_t length = csr_row_length(csr, row);
  if (row == 0 || length == 0 || length != csr_row_length(csr, row - 1)) return UNLIKE;
  const int32_t *column = csr->column + csr->row_start[row], *before = column - length, shift = column[0] - before[0];
  int32_t        differences = 0;
  if ((uint32_t)shift > 1 || column[length - 1] - before[length - 1] != shift) return UNLIKE;
  for (int32_t j = 0; j < length; j++) differences |= (column[j] - before[j]) ^ shift;
  return differences ? UNLIKE : shift ? SHIFTED : SAME;
}

typedef struct {
  const Csr *csr;
  uint8_t   *likeness;
  int32_t    alike_rows;
} Comparison;

static EsslaStatus compare_rows(void *context, int part, int parts)
{
  Comparison *comparison = context;
  const Csr   csr        = *comparison->csr;
  const Range rows       = essla_cpu_rows_of_thread(&csr, part, parts);
  uint8_t    *likeness   = comparison->likeness;
  int32_t     alike      = 0;
  for (int32_t row = rows.begin; row < rows.end; row++) {
    likeness[row] = (uint8_t)likeness_of(&csr, row);
    alike += likeness[row] != UNLIKE;
  }
#pragma omp atomic
  comparison->alike_rows += alike;
  return ESSLA_OK;
}

EsslaStatus essla_find_likeness(const Execution *run, const Csr *csr, uint8_t *likeness, int32_t *alike_rows)
{
  const int  threads    = essla_cpu_threads(run, csr);
  Comparison comparison = {.csr = csr};
  comparison.likeness   = likeness;
  TRY(essla_spgemm_run(run, threads, compare_rows, &comparison));
  *alike_rows = comparison.alike_rows;
  return ESSLA_OK;
}

/* Returns the end of the row's words. It has no branch on the columns: each overwrites its word with what it has so far. */
static int32_t write_words(const int32_t *column, Range entries, Word *words, int64_t end)
{
  Word word = {UINT32_MAX, 0};
  for (int64_t j = entries.begin; j < entries.end; j++) {
    const uint32_t index = (uint32_t)column[j] / WORD_BITS, is_new = index != word.index;
    word = (Word){index, (word.bits & (is_new - 1)) | 1u << (uint32_t)column[j] % WORD_BITS};
    end += is_new;
    words[end - 1] = word;
  }
  return (int32_t)end;
}

/* A part's words start where its entries do, and what they leave of that room is never touched. */
static EsslaStatus write_part_words(void *context, int part, int parts)
{
  const Factors *factors = context;
  const Range    rows    = essla_cpu_rows_of_thread(&factors->right, part, parts);
  Range          words   = {0, factors->right.row_start[rows.begin]};
  for (int32_t row = rows.begin; row < rows.end; row++) {
    if (row == rows.begin || !factors->right_likeness || factors->right_likeness[row] != SAME)
      words = (Range){words.end, write_words(factors->right.column, entries_in_row(&factors->right, row), factors->words, words.end)};
    factors->words_of_row[row] = words;
  }
  return ESSLA_OK;
}

EsslaStatus essla_make_words(const Execution *run, Factors *factors)
{
  return essla_spgemm_run(run, essla_cpu_threads(run, &factors->right), write_part_words, factors);
}

/* Judges by a few of the lists that the symbolic phase will read. Making a word of an entry costs about three ORs. */
bool essla_words_repay(const Factors *factors, const uint8_t *likeness)
{
  enum { LOOKS = 64, ENTRIES_PER_LOOK = 64 };
  const Csr    *left = &factors->left, *right = &factors->right;
  const int32_t looks         = SMALLER(left->rows, LOOKS);
  double        saved         = 0;
  int32_t       distinct_rows = 0;
  for (int32_t look = 0; look < looks; look++) {
    const int32_t row = sampled_row(left->rows, looks, look), lists = csr_row_length(left, row);
    const int32_t right_row = sampled_row(right->rows, looks, look);
    distinct_rows += !factors->right_likeness || factors->right_likeness[right_row] != SAME;
    if (likeness[row] != UNLIKE || lists == 0) continue;
    const int32_t k = left->row_start[row] + look % lists;
    if (look % lists > 0 && repeats_list(factors, k)) continue;
    const Range   list   = entries_in_row(right, left->column[k]);
    const int32_t length = SMALLER(list.end - list.begin, ENTRIES_PER_LOOK);
    Word          words[ENTRIES_PER_LOOK];
    if (length == 0) continue;
    const int32_t word_count = write_words(right->column + list.begin, (Range){0, length}, words, 0);
    saved += (double)lists * (list.end - list.begin) * (length - word_count) / length;
  }
  return saved * left->rows > 3.0 * right->entries * distinct_rows + 4.0 * right->rows * looks;
}
