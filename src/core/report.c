/* What a matrix tells about itself, in counts and in words. */
#include "core/complex/backend.h"
#include "core/error.h"
#include "core/matrix.h"
#include "core/memory.h"
#include "core/names.h"
#include "core/precision/precision.h"

/* Entries, unless the name says otherwise. */
typedef struct {
  int64_t tiles_by_form[FORMS], by_form[FORMS], pattern_bytes_by_form[FORMS];
  int64_t by_coding[CODINGS], constant, mirrored;
  int64_t split_rows;
} Tally;

static void tally_tile(const Tile *tile, const uint8_t *pattern, Tally *tally)
{
  if (tile->entries == 0) return;
  tally->tiles_by_form[tile->form]++;
  tally->by_form[tile->form] += tile->entries;
  tally->pattern_bytes_by_form[tile->form] += pattern_bytes(tile);
  tally->by_coding[tile->coding] += tile->entries;
  if (is_segment(tile)) tally->split_rows += tile->segment.piece == 1;
  if (tile->form != ESSLA_KERNEL_DIAGONAL || !pattern) return;
  const Diagonal *diagonals = (const Diagonal *)(pattern + tile->index_offset);
  for (int d = 0; d < tile->panel.diagonals; d++) {
    if (diagonals[d].storage == STORAGE_OWN) continue;
    int entries = 0;
    for (int word = 0; word < MASK_WORDS; word++) entries += __builtin_popcount(diagonals[d].rows[word]);
    tally->by_coding[tile->coding] -= entries;
    if (diagonals[d].storage == STORAGE_CONSTANT) tally->constant += entries;
    else tally->mirrored += entries;
  }
}

static EsslaStatus tally_plan(const EsslaMatrix *matrix, const Plan *plan, bool with_diagonals, Tally *tally)
{
  Tile             *tiles   = NULL;
  uint8_t          *pattern = NULL;
  const EsslaStatus status  = essla_fetch_plan(matrix, plan, &tiles, with_diagonals ? &pattern : NULL);
  for (int32_t t = 0; status == ESSLA_OK && t < tile_count(plan); t++) tally_tile(&tiles[t], pattern, tally);
  free(tiles);
  free(pattern);
  return status;
}

static EsslaStatus tally_operand(const EsslaMatrix *matrix, EsslaOperation operation, bool with_diagonals, Tally *tally)
{
  const Split *split = split_of(matrix, operation);
  *tally             = (Tally){0};
  if (split) TRY(tally_plan(matrix, &split->wide_plan, with_diagonals, tally));
  return tally_plan(matrix, &matrix->operands[operation].plan, with_diagonals, tally);
}

static int64_t packed_bytes(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Split *split = split_of(matrix, operation);
  return essla_plan_bytes(&matrix->operands[operation].plan) + (split ? essla_plan_bytes(&split->wide_plan) : 0);
}

static int64_t csr_bytes(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Csr *csr = &matrix->operands[operation].csr;
  if (operation == ESSLA_TRANSPOSE && !matrix->transposed_pattern) return 0;
  const size_t entry_bytes = sizeof *csr->column + (csr->source ? sizeof *csr->source : (size_t)scalar_bytes(matrix->scalar));
  return (int64_t)(((size_t)csr->rows + 1) * sizeof *csr->row_start + (size_t)csr->entries * entry_bytes);
}

EsslaStatus essla_matrix_get_count(const EsslaMatrix *matrix, EsslaOperation operation, EsslaCount which, int64_t *count)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(count);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  REQUIRE_ENUM(which, ESSLA_COUNT_DROPPED_ENTRIES);
  const Operand *operand = &matrix->operands[operation];
  switch (which) {
  case ESSLA_COUNT_PACKED_PRODUCTS: *count = operand->packed_products; break;
  case ESSLA_COUNT_IN_PLACE_PRODUCTS: *count = operand->in_place_products; break;
  case ESSLA_COUNT_ANALYSES: *count = operand->analyses; break;
  case ESSLA_COUNT_LOADS: *count = operand->loads; break;
  case ESSLA_COUNT_PACKED_BYTES: *count = packed_bytes(matrix, operation); break;
  case ESSLA_COUNT_CSR_BYTES:
    TRY(essla_count_entries((EsslaMatrix *)matrix)); /* only fills a cache */
    *count = csr_bytes(matrix, operation);
    break;
  case ESSLA_COUNT_FP64_ENTRIES:
  case ESSLA_COUNT_FP32_ENTRIES:
  case ESSLA_COUNT_FP16_ENTRIES:
  case ESSLA_COUNT_DROPPED_ENTRIES:
    TRY(essla_count_entries((EsslaMatrix *)matrix));
    *count = essla_rounded_entries(matrix, which);
    break;
  default: *count = essla_spmm_count(matrix, operation, which);
  }
  return ESSLA_OK;
}

EsslaStatus essla_matrix_count_tiles(const EsslaMatrix *matrix, EsslaOperation operation, EsslaKernel kernel, int64_t *tiles)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(tiles);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  REQUIRE(kernel != ESSLA_KERNEL_AUTO, "tiles are counted by form, and auto is not one");
  REQUIRE_ENUM(kernel, FORMS - 1);
  Tally tally;
  TRY(tally_operand(matrix, operation, false, &tally));
  *tiles = tally.tiles_by_form[kernel];
  return ESSLA_OK;
}

static void describe_tiles(const Tally *tally, int block, double entries, FILE *output)
{
  static const char *const reasons[FORMS] = {
      [ESSLA_KERNEL_DIAGONAL] = "the rows share their offsets from the diagonal",
      [ESSLA_KERNEL_BLOCK]    = "the rows share columns in dense blocks",
      [ESSLA_KERNEL_SLICED]   = "short rows with no shared structure, sorted by length",
      [ESSLA_KERNEL_BALANCED] = "rows too long for a slice",
      [ESSLA_KERNEL_DENSE]    = "long rows that fill most of their span",
  };
  for (int form = ESSLA_KERNEL_DIAGONAL; form < FORMS; form++) {
    if (tally->tiles_by_form[form] == 0) continue;
    (void)fprintf(output, "  %-8s %8lld tiles, %5.1f%% of the entries, %.2f index bytes each: %s", essla_kernel_names[form],
                  (long long)tally->tiles_by_form[form], 100 * (double)tally->by_form[form] / entries,
                  (double)tally->pattern_bytes_by_form[form] / (double)tally->by_form[form], reasons[form]);
    if (form == ESSLA_KERNEL_BLOCK) (void)fprintf(output, " of %d x %d", block, block);
    (void)fputc('\n', output);
  }
  if (tally->split_rows) (void)fprintf(output, "  rows split over several tiles: %lld\n", (long long)tally->split_rows);
}

static void describe_values(const Tally *tally, double entries, bool rounded, FILE *output)
{
  const struct {
    const char *name;
    int64_t     entries;
  } kinds[]             = {{"fp64", tally->by_coding[CODING_FP64]},
                           {rounded ? "fp32" : "exact in fp32", tally->by_coding[CODING_FP32]},
                           {rounded ? "fp16" : "exact in fp16", tally->by_coding[CODING_FP16]},
                           {"from a dictionary", tally->by_coding[CODING_DICTIONARY]},
                           {"constant", tally->by_coding[CODING_UNIFORM] + tally->constant},
                           {"shared by symmetry", tally->mirrored}};
  const char *separator = rounded ? "  values as stored:" : "  values:";
  for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
    if (kinds[k].entries == 0) continue;
    (void)fprintf(output, "%s %.1f%% %s", separator, 100 * (double)kinds[k].entries / entries, kinds[k].name);
    separator = ",";
  }
  (void)fputc('\n', output);
}

static EsslaStatus describe_operand(const EsslaMatrix *matrix, EsslaOperation operation, FILE *output)
{
  const Operand *operand = &matrix->operands[operation];
  (void)fprintf(output, "%s (%lld packed, %lld in place so far): ", operation == ESSLA_NORMAL ? "products" : "transposed products",
                (long long)operand->packed_products, (long long)operand->in_place_products);
  const char *reason = essla_reason_not_to_pack(matrix, operation);
  if (operand->is_loaded) (void)fputs("packed\n", output);
  else if (reason) (void)fprintf(output, "in place, because %s\n", reason);
  else (void)fputs("the next one packs\n", output);
  if (operation == ESSLA_TRANSPOSE && matrix->transposed_pattern)
    (void)fprintf(output, "  transposed pattern: %lld bytes\n", (long long)csr_bytes(matrix, operation));
  if (!operand->has_plan) return ESSLA_OK;

  Tally tally;
  TRY(tally_operand(matrix, operation, true, &tally));
  (void)fprintf(output, "  packed copy: %lld bytes, %.2f of the CSR matrix's\n", (long long)packed_bytes(matrix, operation),
                (double)packed_bytes(matrix, operation) / (double)csr_bytes(matrix, ESSLA_NORMAL));
  if (matrix->kernel != ESSLA_KERNEL_AUTO)
    (void)fprintf(output, "  the %s kernel is forced wherever it can run\n", essla_kernel_names[matrix->kernel]);
  describe_tiles(&tally, operand->plan.block, operand->csr.entries, output);
  describe_values(&tally, operand->csr.entries, is_rounded(matrix), output);
  if (is_rounded(matrix)) essla_describe_storage(matrix, operation, output);
  return ESSLA_OK;
}

static EsslaStatus describe_real(const EsslaMatrix *matrix, FILE *output)
{
  const Operand *transposed = &matrix->operands[ESSLA_TRANSPOSE];
  essla_describe_precision(matrix, output);
  if (matrix->scalar == ESSLA_SCALAR_FLOAT64) TRY(describe_operand(matrix, ESSLA_NORMAL, output));
  if (transposed->has_plan || transposed->products_on_pattern > 0) TRY(describe_operand(matrix, ESSLA_TRANSPOSE, output));
  essla_describe_spmm(matrix, ESSLA_NORMAL, output);
  essla_describe_spmm(matrix, ESSLA_TRANSPOSE, output);
  return ESSLA_OK;
}

EsslaStatus essla_matrix_describe(const EsslaMatrix *matrix, FILE *output)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(output);
  matrix->backend->describe(&matrix->run, output);
  if (is_complex(matrix->scalar)) essla_describe_complex(matrix, output);
  else TRY(describe_real(matrix, output));
  return essla_finish_writing(output, "the description");
}
