/* A picture of a packed copy. The matrix is cut into square cells, and each takes the colour of most of its entries. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/model.h"
#include "core/precision/precision.h"
#include "core/text.h"

enum { MOST_CELLS = 256, COLOURS = 7, NO_COLOUR = COLOURS }; /* cells along a side */

enum { SIDE = 512, MARGIN = 16, TOP = 60, LEGEND_WIDTH = 230, LINE = 22 }; /* in pixels */

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const char *const inks[COLOURS] = {"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#999999"};

enum { SHOWN_CONSTANT = CODING_UNIFORM, SHOWN_MIRROR, SHOWN_DROPPED };

static const char *const labels[][COLOURS] = {
    [ESSLA_COLOUR_BY_FORM]      = {"diagonal", "block", "sliced", "balanced", "dense"},
    [ESSLA_COLOUR_BY_PRECISION] = {"fp64", "fp32", "fp16", "dictionary", "constant", "shared by symmetry", "dropped"}};

typedef struct {
  EsslaColouring colouring;
  Csr            csr;   /* on the host, like the rest */
  Tile          *tiles; /* of the exact values, unless the precision is single */
  uint8_t       *pattern;
  const double  *rounded;            /* or NULL */
  int32_t        cell, across, down; /* a cell's rows, and the counts of cells */
  int64_t        entries[COLOURS];
  int32_t        counts[MOST_CELLS][MOST_CELLS][COLOURS];
} Picture;

static int colour_of(const Picture *picture, const Tile *tile, int32_t row, int32_t entry)
{
  static const int by_format[FORMATS] = {SHOWN_DROPPED, CODING_FP16, CODING_FP32, CODING_FP64};
  if (picture->colouring == ESSLA_COLOUR_BY_FORM) return tile->form - ESSLA_KERNEL_DIAGONAL;
  if (picture->rounded) return by_format[format_of_significand(picture->rounded[entry])];
  if (tile->form != ESSLA_KERNEL_DIAGONAL) return tile->coding;
  const Diagonal *diagonal = (const Diagonal *)(picture->pattern + tile->index_offset);
  while (diagonal->offset != picture->csr.column[entry] - row) diagonal++;
  return diagonal->storage == STORAGE_CONSTANT ? SHOWN_CONSTANT : diagonal->storage == STORAGE_MIRROR ? SHOWN_MIRROR : tile->coding;
}

static void count_entries(Picture *picture, const Tile *tile, int32_t row, int32_t first, int32_t count)
{
  for (int32_t entry = first; entry < first + count; entry++) {
    const int colour = colour_of(picture, tile, row, entry);
    picture->counts[row / picture->cell][picture->csr.column[entry] / picture->cell][colour]++;
    picture->entries[colour]++;
  }
}

static void count_tile(Picture *picture, const Tile *tile)
{
  const Csr *csr = &picture->csr;
  if (is_segment(tile)) count_entries(picture, tile, tile->first_row, tile->segment.first_entry, tile->entries);
  else
    for (int32_t row = tile->first_row; row < tile->first_row + tile->panel.rows; row++)
      if (csr_row_length(csr, row) <= tile->panel.longest_kept)
        count_entries(picture, tile, row, csr->row_start[row], csr_row_length(csr, row));
}

static int colour_of_cell(const Picture *picture, int down, int across)
{
  const int32_t *counts = picture->counts[down][across];
  int            most   = 0;
  for (int colour = 1; colour < COLOURS; colour++) most = counts[colour] > counts[most] ? colour : most;
  return counts[most] ? most : NO_COLOUR;
}

/* Each run of cells in a row is one stroke. */
static void write_cells(const Picture *picture, int colour, FILE *output)
{
  (void)fprintf(output, "<path stroke=\"%s\" d=\"", inks[colour]);
  for (int down = 0; down < picture->down; down++)
    for (int across = 0, pen = -1; across < picture->across; across++) {
      const int first = across;
      while (across < picture->across && colour_of_cell(picture, down, across) == colour) across++;
      if (across == first) continue;
      if (pen < 0) (void)fprintf(output, "M%d %d.5h%d", first, down, across - first);
      else (void)fprintf(output, "m%d 0h%d", first - pen, across - first);
      pen = across;
    }
  (void)fputs("\"/>\n", output);
}

/* No number has a fraction that the locale could write with a comma. */
static void write_picture(const Picture *picture, const char *title, FILE *output)
{
  const Csr *csr   = &picture->csr;
  const int  cells = LARGER(LARGER(picture->across, picture->down), 1), scale = SIDE / cells;
  const int  width = scale * picture->across, height = scale * picture->down, left = 2 * MARGIN + width;
  const int  page_width = LARGER(left + LEGEND_WIDTH, SIDE), page_height = TOP + LARGER(height, COLOURS * LINE) + MARGIN;
  (void)fprintf(output,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"14\">\n"
                "<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n<text x=\"%d\" y=\"26\" font-size=\"16\" font-weight=\"bold\">",
                page_width, page_height, page_width, page_height, MARGIN);
  write_xml_text(output, title);
  (void)fprintf(output, "</text>\n<text x=\"%d\" y=\"46\" fill=\"#555\">%d x %d, %d entries; a cell is %d x %d</text>\n", MARGIN, csr->rows,
                csr->columns, csr->entries, picture->cell, picture->cell);
  (void)fprintf(output, "<g transform=\"translate(%d %d) scale(%d)\" fill=\"none\" shape-rendering=\"crispEdges\">\n", MARGIN, TOP, scale);
  for (int colour = 0; colour < COLOURS; colour++)
    if (picture->entries[colour]) write_cells(picture, colour, output);
  (void)fprintf(output, "</g>\n<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#bbb\"/>\n", MARGIN - 1, TOP - 1,
                width + 2, height + 2);
  for (int colour = 0, y = TOP; colour < COLOURS; colour++) {
    if (picture->entries[colour] == 0) continue;
    const int thousandths = (int)((2000 * picture->entries[colour] / csr->entries + 1) / 2);
    (void)fprintf(output, "<rect x=\"%d\" y=\"%d\" width=\"14\" height=\"14\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">%s, %d.%d%%</text>\n",
                  left, y, inks[colour], left + LINE, y + 12, labels[picture->colouring][colour], thousandths / 10, thousandths % 10);
    y += LINE;
  }
  (void)fputs("</svg>\n", output);
}

static EsslaStatus fetch_rounded(EsslaMatrix *matrix, Picture *picture)
{
  const size_t bytes = (size_t)picture->csr.entries * sizeof(double);
  double      *rounded;
  TRY(essla_start_rounding(matrix));
  TRY(matrix->backend->allocate(bytes, &rounded));
  EsslaStatus status = essla_round_values(matrix, rounded);
  if (status == ESSLA_OK) status = essla_fetch(matrix, rounded, bytes, &picture->rounded);
  matrix->backend->release(rounded);
  return status;
}

/* A rule that rounds each entry by itself shows as that rule's formats, on the unsplit tiles. */
static EsslaStatus count_cells(EsslaMatrix *trial, Picture *picture)
{
  const Plan *plan = &trial->operands[ESSLA_NORMAL].plan;
  if (trial->precision == ESSLA_PRECISION_ADAPTIVE || trial->precision == ESSLA_PRECISION_MAGNITUDE) {
    TRY(fetch_rounded(trial, picture));
    trial->precision = ESSLA_PRECISION_EXACT;
  }
  TRY(essla_matrix_prepare(trial, ESSLA_NORMAL));
  TRY(essla_fetch_plan(trial, plan, &picture->tiles, &picture->pattern));
  for (int32_t t = 0; t < tile_count(plan); t++) count_tile(picture, &picture->tiles[t]);
  return ESSLA_OK;
}

static EsslaStatus paint(EsslaMatrix *matrix, Picture *picture)
{
  const Csr   *csr    = &matrix->operands[ESSLA_NORMAL].csr;
  EsslaMatrix *trial  = NULL;
  EsslaStatus  status = essla_open_pattern(matrix, csr, &picture->csr);
  if (status == ESSLA_OK) status = essla_borrow_matrix(matrix, matrix->kernel, ESSLA_PACK_ALWAYS, &trial);
  if (status == ESSLA_OK) status = count_cells(trial, picture);
  essla_matrix_destroy(trial);
  essla_close_pattern(matrix, &picture->csr);
  free(picture->tiles);
  free(picture->pattern);
  free((void *)picture->rounded);
  return status;
}

EsslaStatus essla_matrix_draw(EsslaMatrix *matrix, EsslaColouring colouring, const char *title, FILE *output)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(title);
  REQUIRE_POINTER(output);
  REQUIRE_ENUM(colouring, ESSLA_COLOUR_BY_PRECISION);
  REQUIRE(matrix->scalar == ESSLA_SCALAR_FLOAT64, "%s: only a matrix of fp64 values has these tiles", __func__);
  TRY(essla_count_entries(matrix));
  const Csr *csr = &matrix->operands[ESSLA_NORMAL].csr;
  Picture   *picture;
  TRY(essla_allocate(sizeof *picture, &picture));
  memset(picture, 0, sizeof *picture);
  picture->colouring       = colouring;
  picture->csr             = *csr;
  picture->cell            = (int32_t)divide_up(LARGER(LARGER(csr->rows, csr->columns), 1), MOST_CELLS);
  picture->across          = (int32_t)divide_up(csr->columns, picture->cell);
  picture->down            = (int32_t)divide_up(csr->rows, picture->cell);
  const EsslaStatus status = csr->entries > 0 ? paint(matrix, picture) : ESSLA_OK;
  if (status == ESSLA_OK) write_picture(picture, title, output);
  free(picture);
  return status == ESSLA_OK ? essla_finish_writing(output, "the picture") : status;
}
