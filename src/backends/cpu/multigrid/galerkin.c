/* The Galerkin product, an aggregate at a time. Its rows of P' are multiplied by A, and that strip, still in cache, by P.
   This takes the multiplications of two whole products, but stores no intermediate and has no symbolic pass.

   A thread takes a run of aggregates. It lists the rows of P that reach each, and at first appends the results to arrays of its own. */
#include "backends/cpu/multigrid/multigrid.h"
#include "backends/cpu/multigrid/strips.h"

/* In entries. Arrays of 32 MB get mappings of their own, which cost nothing until they are written, and grow without being copied. */
enum { MAPPED_ROOM = 1 << 23, SMALL_PROLONGATOR = 100000 };

/* Where a row of P has an aggregate's first mode. */
typedef struct {
  int32_t row, entry;
} Source;

/* A thread's rows of the result. */
typedef struct {
  int32_t *column;
  double  *value;
  int64_t  entries, room, first_entry, terms;
} Piece;

typedef struct {
  const Csr *p;
  Factor     by_a, by_p;
  int32_t    modes;
  int        lanes;
  Csr       *coarse;
  int32_t   *row_start; /* if the pattern is new; at first from each piece's start */
  Piece     *pieces;
} Galerkin;

typedef struct {
  Range     aggregates;
  int32_t  *source_end;
  Source   *sources;
  Workspace of_p, of_pa, of_pap;
} Worker;

/* Without `sources` it only counts. */
static inline void find_sources(const Galerkin *job, Range aggregates, int32_t *end, Source *sources)
{
  const Csr     *p     = job->p;
  const int32_t  modes = job->modes;
  const uint32_t first = (uint32_t)(aggregates.begin * modes), width = (uint32_t)(aggregates.end * modes) - first;
  for (int32_t row = 0; row < p->rows; row++) {
    const Range entries = entries_in_row(p, row);
    if (entries.begin == entries.end || p->column[entries.end - 1] < (int32_t)first) continue;
    if (p->column[entries.begin] >= aggregates.end * modes) continue;
    for (int32_t k = entries.begin; k < entries.end; k += modes) {
      const uint32_t offset = (uint32_t)p->column[k] - first;
      if (offset >= width) continue;
      const int32_t place = end[modes == 1 ? offset : offset / (uint32_t)modes]++;
      if (sources) sources[place] = (Source){row, k};
    }
  }
}

static EsslaStatus list_sources(const Galerkin *job, Worker *worker)
{
  const int32_t count = worker->aggregates.end - worker->aggregates.begin;
  int32_t       total = 0;
  TRY(allocate_zeros(((size_t)count + 1) * sizeof *worker->source_end, &worker->source_end));
  find_sources(job, worker->aggregates, worker->source_end + 1, NULL);
  for (int32_t a = 1; a <= count; a++) worker->source_end[a] = total += worker->source_end[a];
  TRY(essla_allocate((size_t)total * sizeof *worker->sources, &worker->sources));
  find_sources(job, worker->aggregates, worker->source_end, worker->sources);
  return ESSLA_OK;
}

/* Spare lanes repeat the last mode. */
static EsslaStatus gather_strip(const Galerkin *job, const Source *sources, int32_t length, Range modes, Workspace *workspace)
{
  TRY(essla_widen(workspace, job->lanes, length));
  double *lane            = workspace->strip.values;
  workspace->strip.length = length;
  for (int32_t k = 0; k < length; k++) {
    const double *value        = job->p->value + sources[k].entry;
    workspace->strip.column[k] = sources[k].row;
    for (int32_t mode = modes.begin; mode < modes.begin + job->lanes; mode++) *lane++ = value[SMALLER(mode, modes.end - 1)];
  }
  return ESSLA_OK;
}

static EsslaStatus resize(Piece *piece, int64_t room)
{
  int32_t *column = realloc(piece->column, (size_t)(room + 1) * sizeof *column);
  if (column) piece->column = column;
  double *value = realloc(piece->value, (size_t)(room + 1) * sizeof *value);
  if (value) piece->value = value;
  if (!column || !value) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory for %lld entries of a coarse level", (long long)room);
  piece->room = room;
  return ESSLA_OK;
}

static EsslaStatus write_row(const Galerkin *job, const Strip *strip, int lane, int32_t row, Piece *piece)
{
  if (job->row_start) {
    if (!piece->column || piece->entries + strip->length >= piece->room) TRY(resize(piece, 2 * (piece->entries + strip->length)));
    memcpy(piece->column + piece->entries, strip->column, (size_t)strip->length * sizeof *strip->column);
    job->row_start[row + 1] = (int32_t)(piece->entries + strip->length);
  }
  double *value = job->row_start ? piece->value + piece->entries : (double *)job->coarse->value + job->coarse->row_start[row];
  for (int64_t k = 0; k < strip->length; k++) value[k] = strip->values[k * job->lanes + lane];
  piece->entries += strip->length;
  return ESSLA_OK;
}

static EsslaStatus multiply_aggregates(const Galerkin *job, Worker *worker, Piece *piece)
{
  TRY(list_sources(job, worker));
  if (job->row_start && job->p->entries > SMALL_PROLONGATOR) TRY(resize(piece, MAPPED_ROOM));
  for (int32_t aggregate = worker->aggregates.begin, begin = 0; aggregate < worker->aggregates.end; aggregate++) {
    const int32_t end = worker->source_end[aggregate - worker->aggregates.begin];
    for (int32_t first = 0; first < job->modes; first += job->lanes) {
      const Range modes = {first, SMALLER(first + job->lanes, job->modes)};
      TRY(gather_strip(job, worker->sources + begin, end - begin, modes, &worker->of_p));
      TRY(essla_multiply_strip(&worker->of_p.strip, &job->by_a, &worker->of_pa));
      TRY(essla_multiply_strip(&worker->of_pa.strip, &job->by_p, &worker->of_pap));
      for (int32_t mode = first; mode < modes.end; mode++)
        TRY(write_row(job, &worker->of_pap.strip, mode - first, aggregate * job->modes + mode, piece));
    }
    begin = end;
  }
  return ESSLA_OK;
}

static EsslaStatus multiply_part(void *context, int part, int parts)
{
  const Galerkin   *job    = context;
  Worker            worker = {.aggregates = equal_share(job->p->columns / job->modes, part, parts)};
  Piece             piece  = {0};
  const EsslaStatus status = multiply_aggregates(job, &worker, &piece);
  piece.terms              = worker.of_pa.terms + worker.of_pap.terms;
  job->pieces[part]        = piece;
  free(worker.source_end);
  free(worker.sources);
  free(worker.of_p.scratch.memory);
  free(worker.of_pa.scratch.memory);
  free(worker.of_pap.scratch.memory);
  return status;
}

static EsslaStatus append_piece(void *context, int part, int parts)
{
  const Galerkin *job   = context;
  const Piece    *whole = job->pieces, *piece = &job->pieces[part];
  const Range     aggregates = equal_share(job->p->columns / job->modes, part, parts);
  for (int32_t row = aggregates.begin * job->modes; row < aggregates.end * job->modes; row++)
    job->row_start[row + 1] += (int32_t)piece->first_entry;
  if (part == 0 || piece->entries == 0) return ESSLA_OK;
  memcpy(whole->column + piece->first_entry, piece->column, (size_t)piece->entries * sizeof *piece->column);
  memcpy(whole->value + piece->first_entry, piece->value, (size_t)piece->entries * sizeof *piece->value);
  return ESSLA_OK;
}

static EsslaStatus join_pieces(const Execution *run, Galerkin *job, int parts)
{
  int64_t entries = 0;
  for (int part = 0; part < parts; part++) {
    job->pieces[part].first_entry = entries;
    entries += job->pieces[part].entries;
  }
  if (entries > INT32_MAX)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "a coarse level of %lld entries is too large for 32-bit indices: use more ranks",
                   (long long)entries);
  TRY(resize(job->pieces, entries));
  TRY(essla_spgemm_run(run, parts, append_piece, job));
  job->coarse->rows = job->coarse->columns = job->p->columns;
  job->coarse->entries                     = (int32_t)entries;
  job->coarse->column                      = job->pieces->column;
  job->coarse->value                       = job->pieces->value;
  job->pieces->column                      = NULL;
  job->pieces->value                       = NULL;
  return ESSLA_OK;
}

static EsslaStatus multiply_parts(const Execution *run, const Csr *local, Galerkin *job, int parts)
{
  TRY(essla_prepare_factor(run, local, job->lanes, &job->by_a));
  TRY(essla_prepare_factor(run, job->p, job->lanes, &job->by_p));
  if (job->coarse->row_start) return essla_spgemm_run(run, parts, multiply_part, job);
  TRY(allocate_zeros(((size_t)job->p->columns + 1) * sizeof *job->row_start, &job->row_start));
  job->coarse->row_start = job->row_start;
  TRY(essla_spgemm_run(run, parts, multiply_part, job));
  return join_pieces(run, job, parts);
}

EsslaStatus essla_cpu_galerkin(const Execution *run, const Csr *local, const Csr *prolongator, int32_t modes, Csr *coarse,
                               int64_t *multiplications)
{
  const int parts = essla_cpu_threads(run, local), lanes = modes == 1 ? 1 : modes <= QUAD ? QUAD : GROUP_ROWS;
  Galerkin  job = {.p = prolongator, .modes = modes, .lanes = lanes, .coarse = coarse};
  TRY(allocate_zeros((size_t)parts * sizeof *job.pieces, &job.pieces));
  const EsslaStatus status = multiply_parts(run, local, &job, parts);
  *multiplications         = 0;
  for (int part = 0; part < parts; part++) {
    *multiplications += job.pieces[part].terms * SMALLER(modes, lanes);
    free(job.pieces[part].column);
    free(job.pieces[part].value);
  }
  free(job.pieces);
  free(job.by_a.extents);
  free(job.by_p.extents);
  return status;
}
