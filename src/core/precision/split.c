/* Leaving the dropped entries out of a packed copy, and keeping the widest entries apart from the rest.

   A tile is as wide as its widest value, so a few wide entries can spoil every tile. But a part of their own breaks up diagonals and
   reads y again, and what the lossless codings make of it is hard to foresee. So a hopeful estimate says which splits to try. Each of
   those is packed, and its real tiles decide. The rounded values are the same either way. */
#include "core/error.h"
#include "core/model/model.h"
#include "core/precision/precision.h"

/* The costs are rough, and new values must analyse a split again. */
static const double LEAST_SPLIT_GAIN = 1.15;

static const int format_bytes[FORMATS] = {0, 2, 4, 8};

/* The search for one operation's fastest packed copy. */
typedef struct {
  EsslaMatrix   *matrix;
  EsslaOperation operation;
  const double  *rounded;
  Cost           whole; /* of the unsplit tiles, without their pass */
  double         value_bytes;
  double         to_beat;
  uint8_t       *formats;
  int64_t        counts[FORMATS];
} Search;

/* The time of a part with these tiles and so many entries. Its bytes come at the rate of the whole matrix's. */
static double time_of_part(const Search *search, int which, Cost tiles, int64_t entries)
{
  Csr part          = search->matrix->operands[search->operation].csr;
  part.entries      = (int32_t)entries;
  tiles.working_set = search->whole.working_set;
  essla_charge_pass(&tiles, search->matrix, &part, sizeof(double));
  /* Only a second fork counts. Its cost is too uncertain to let a split win by being too small for threads. */
  if (which == NARROW_PART && tiles.threads > 1) charge(&tiles, PER_FORK, -1);
  return essla_time(&tiles);
}

static EsslaStatus start_search(Search *search)
{
  const Operand *operand  = &search->matrix->operands[search->operation];
  double         gathered = 0;
  search->whole           = no_cost(search->matrix);
  search->value_bytes     = (double)operand->plan.value_bytes;
  TRY(essla_charge_plan(&search->whole, search->matrix, &operand->plan, false, &gathered));
  search->to_beat = time_of_part(search, NARROW_PART, search->whole, operand->csr.entries) / LEAST_SPLIT_GAIN;
  memcpy(search->counts, search->matrix->rounding->by_need, sizeof search->counts);
  return ESSLA_OK;
}

static int64_t count_formats(const Search *search, int narrowest, int widest)
{
  int64_t entries = 0;
  for (int format = narrowest; format <= widest; format++) entries += search->counts[format];
  return entries;
}

/* If it were packed as well as the whole, with values that much narrower. */
static double hopeful_time(const Search *search, int which, int64_t entries, double narrowing)
{
  const double share = (double)entries / (double)count_formats(search, FORMAT_DROPPED, FORMAT_FP64);
  Cost         tiles = search->whole;
  tiles.time[KIND_COMPUTE] *= share;
  tiles.bytes = share * (tiles.bytes - (1 - narrowing) * search->value_bytes);
  return entries > 0 ? time_of_part(search, which, tiles, entries) : 0;
}

/* Whether a narrow part of formats up to `limit` could win. */
static bool is_promising(const Search *search, Format limit)
{
  if (search->counts[limit] == 0) return false;
  int widest = FORMAT_FP64;
  while (search->counts[widest] == 0) widest--;
  const int64_t narrow = count_formats(search, FORMAT_FP16, limit), wide = count_formats(search, (int)limit + 1, FORMAT_FP64);
  const double  narrowing = (double)format_bytes[limit] / format_bytes[widest];
  return hopeful_time(search, NARROW_PART, narrow, narrowing) + hopeful_time(search, WIDE_PART, wide, 1) < search->to_beat;
}

/* From now on the counts mind the blocks. */
static EsslaStatus find_formats(Search *search)
{
  const EsslaMatrix *matrix  = search->matrix;
  const Operand     *operand = &matrix->operands[search->operation];
  Csr                csr     = operand->csr;
  int32_t            counts[FORMATS];
  csr.value = search->rounded;
  TRY(matrix->backend->allocate((size_t)csr.entries, &search->formats));
  TRY(matrix->backend->precision->find_formats(&matrix->run, &csr, &operand->plan, search->formats, counts));
  for (int format = 0; format < FORMATS; format++) search->counts[format] = counts[format];
  return ESSLA_OK;
}

static void release_split(const Backend *backend, Split *split)
{
  essla_release_plan(backend, &split->wide_plan);
  for (int part = 0; part < PARTS; part++) backend->release(split->patterns[part]);
  *split = (Split){0};
}

/* Packs one part of a split, if it has entries, and adds its cost. */
static EsslaStatus pack_part(const Search *search, Format limit, int which, Split *split, Plan *plan, double *cost)
{
  const EsslaMatrix *matrix  = search->matrix;
  const Backend     *backend = matrix->backend;
  const Csr         *whole   = &matrix->operands[search->operation].csr;
  Selection chosen = {.narrowest = which == NARROW_PART ? FORMAT_FP16 : limit + 1, .widest = which == NARROW_PART ? limit : FORMAT_FP64};
  chosen.entries   = (int32_t)count_formats(search, chosen.narrowest, chosen.widest);
  if (chosen.entries == 0) return ESSLA_OK;
  TRY(backend->allocate(((size_t)whole->rows + 1 + 2 * (size_t)chosen.entries) * sizeof(int32_t), &split->patterns[which]));
  chosen.row_start = split->patterns[which];
  chosen.column    = chosen.row_start + whole->rows + 1;
  chosen.source    = chosen.column + chosen.entries;
  TRY(backend->precision->select(&matrix->run, whole, search->formats, &chosen));

  Csr *part       = &split->parts[which];
  *part           = *whole;
  part->entries   = chosen.entries;
  part->row_start = chosen.row_start;
  part->column    = chosen.column;
  part->source    = chosen.source;
  TRY(essla_analyse(matrix, part, plan));
  TRY(essla_load_part(matrix, part, search->rounded, plan));
  if (backend->values_moved) { /* then a packed product never falls back on the CSR arrays */
    backend->release(split->patterns[which]);
    part->row_start = part->column = part->source = split->patterns[which] = NULL;
  }
  Cost   tiles    = no_cost(matrix);
  double gathered = 0;
  TRY(essla_charge_plan(&tiles, matrix, plan, false, &gathered));
  *cost += time_of_part(search, which, tiles, part->entries);
  return ESSLA_OK;
}

static EsslaStatus try_split(Search *search, Format limit)
{
  EsslaMatrix *matrix = search->matrix;
  Split        split  = {0};
  Plan         narrow = {0};
  double       cost   = 0;
  EsslaStatus  status = pack_part(search, limit, NARROW_PART, &split, &narrow, &cost);
  if (status == ESSLA_OK) status = pack_part(search, limit, WIDE_PART, &split, &split.wide_plan, &cost);
  const bool better     = status == ESSLA_OK && cost < search->to_beat;
  Plan      *kept_plan  = &matrix->operands[search->operation].plan;
  Split     *kept_split = &matrix->rounding->splits[search->operation];
  essla_release_plan(matrix->backend, better ? kept_plan : &narrow);
  release_split(matrix->backend, better ? kept_split : &split);
  if (!better) return status;
  *kept_plan      = narrow;
  *kept_split     = split;
  search->to_beat = cost / LEAST_SPLIT_GAIN;
  return ESSLA_OK;
}

/* The operand's plan holds all the rounded values. Without memory for a split, it stays. */
EsslaStatus essla_split_if_faster(EsslaMatrix *matrix, EsslaOperation operation, const double *rounded)
{
  if (matrix->rounding->split_was_futile[operation]) return ESSLA_OK;
  Search      search = {.matrix = matrix, .operation = operation, .rounded = rounded};
  EsslaStatus status = start_search(&search);
  for (Format limit = FORMAT_FP64; status == ESSLA_OK && limit > FORMAT_DROPPED; limit--) {
    if (!search.formats && is_promising(&search, limit)) status = find_formats(&search);
    if (status == ESSLA_OK && is_promising(&search, limit)) status = try_split(&search, limit);
  }
  matrix->rounding->split_was_futile[operation] = search.formats && !split_of(matrix, operation);
  matrix->backend->release(search.formats);
  return status == ESSLA_ERROR_MEMORY ? ESSLA_OK : status;
}

EsslaStatus essla_apply_split(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  const Split *split = split_of(matrix, operation);
  TRY(matrix->backend->apply(&matrix->run, &split->parts[NARROW_PART], &matrix->operands[operation].plan, vectors));
  if (split->parts[WIDE_PART].entries == 0) return ESSLA_OK;
  vectors.z = vectors.y;
  return matrix->backend->apply(&matrix->run, &split->parts[WIDE_PART], &split->wide_plan, vectors);
}

void essla_drop_split(EsslaMatrix *matrix, EsslaOperation operation)
{
  if (split_of(matrix, operation)) release_split(matrix->backend, &matrix->rounding->splits[operation]);
}
