/* The tentative prolongator: a QR factorisation of the modes in each aggregate, by Gram-Schmidt done twice.
   A thread takes a run of aggregates, lists their rows, and factors each in a column-major copy. */
#include "backends/cpu/multigrid/multigrid.h"
#include "backends/cpu/spgemm/spgemm.h"

typedef struct {
  const Aggregates *aggregates;
  int32_t           modes;
  const double     *fine;
  double           *tentative, *coarse;
  Range            *spans; /* for each thread's nodes, the aggregates that they are in */
  const LevelRows  *level;
} Factoring;

typedef struct {
  Range    aggregates, rows;
  int32_t *end, *row; /* of each aggregate's list, and the lists */
  double  *columns;
} Members;

static double dot(int64_t length, const double *x, const double *y)
{
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < length; i++) sum += x[i] * y[i];
  return sum;
}

static void orthogonalise(int64_t length, int modes, int mode, double *columns, double *triangle)
{
  double *column = columns + mode * length;
  for (int earlier = 0; earlier < mode; earlier++) {
    const double *basis      = columns + earlier * length;
    const double  projection = dot(length, basis, column);
    triangle[earlier * modes + mode] += projection;
#pragma omp simd
    for (int64_t i = 0; i < length; i++) column[i] -= projection * basis[i];
  }
}

static void factor(int64_t length, int modes, double *columns, double *triangle)
{
  memset(triangle, 0, (size_t)modes * (size_t)modes * sizeof *triangle);
  for (int mode = 0; mode < modes; mode++) {
    double      *column = columns + mode * length;
    const double before = dot(length, column, column);
    orthogonalise(length, modes, mode, columns, triangle);
    orthogonalise(length, modes, mode, columns, triangle);
    const double after = dot(length, column, column);
    const double norm = mode_has_room(before, after) ? sqrt(after) : 0, inverse = norm > 0 ? 1 / norm : 0;
    triangle[mode * modes + mode] = norm;
    for (int64_t i = 0; i < length; i++) column[i] *= inverse;
  }
}

static void factor_aggregate(const Factoring *job, int32_t aggregate, int64_t length, const int32_t *row, double *columns)
{
  const int64_t modes = job->modes;
  for (int64_t i = 0; i < length; i++)
    for (int64_t mode = 0; mode < modes; mode++) columns[mode * length + i] = job->fine[row[i] * modes + mode];
  factor(length, job->modes, columns, job->coarse + aggregate * modes * modes);
  for (int64_t i = 0; i < length; i++)
    for (int64_t mode = 0; mode < modes; mode++) job->tentative[row[i] * modes + mode] = columns[mode * length + i];
}

static bool contains(Range range, int32_t number)
{
  return range.begin <= number && number < range.end;
}

static EsslaStatus list_members(const Factoring *job, Members *members)
{
  const int32_t *of_row = job->aggregates->of_row;
  const int32_t  first = members->aggregates.begin, count = members->aggregates.end - first;
  int32_t        total = 0, longest = 0;
  TRY(allocate_zeros((size_t)count * sizeof *members->end, &members->end));
  for (int32_t row = members->rows.begin; row < members->rows.end; row++)
    if (contains(members->aggregates, of_row[row])) members->end[of_row[row] - first]++;
  for (int32_t a = 0; a < count; a++) {
    const int32_t length = members->end[a];
    members->end[a]      = total;
    total += length;
    longest = LARGER(longest, length);
  }
  TRY(essla_allocate((size_t)total * sizeof *members->row, &members->row));
  for (int32_t row = members->rows.begin; row < members->rows.end; row++)
    if (contains(members->aggregates, of_row[row])) members->row[members->end[of_row[row] - first]++] = row;
  return essla_allocate((size_t)longest * (size_t)job->modes * sizeof *members->columns, &members->columns);
}

/* Also clears the rows that have no aggregate. */
static EsslaStatus find_span(const void *context, Range nodes, int part)
{
  const Factoring *job  = context;
  const Range      rows = rows_of_nodes(job->level, nodes);
  Range            span = {INT32_MAX, 0};
  for (int32_t row = rows.begin; row < rows.end; row++) {
    const int32_t aggregate = job->aggregates->of_row[row];
    if (aggregate == NO_AGGREGATE) memset(job->tentative + (int64_t)row * job->modes, 0, (size_t)job->modes * sizeof *job->tentative);
    else span = (Range){SMALLER(span.begin, aggregate), LARGER(span.end, aggregate + 1)};
  }
  job->spans[part] = span;
  return ESSLA_OK;
}

/* Aggregates are numbered like their rows, so on a mesh a thread searches little more than its own share. */
static Range rows_to_search(const Factoring *job, Range aggregates, int parts)
{
  Range rows = {INT32_MAX, 0};
  for (int part = 0; part < parts; part++) {
    if (job->spans[part].begin >= aggregates.end || job->spans[part].end <= aggregates.begin) continue;
    const Range nodes = essla_nodes_of_part(job->level, part, parts);
    rows              = (Range){SMALLER(rows.begin, nodes.begin * job->level->block), nodes.end * job->level->block};
  }
  return rows;
}

static EsslaStatus factor_part(void *context, int part, int parts)
{
  const Factoring *job     = context;
  const Range      own     = equal_share(job->aggregates->count, part, parts);
  Members          members = {.aggregates = own, .rows = rows_to_search(job, own, parts)};

  const EsslaStatus status = list_members(job, &members);
  for (int32_t a = 0, begin = 0; status == ESSLA_OK && a < own.end - own.begin; begin = members.end[a++])
    factor_aggregate(job, own.begin + a, members.end[a] - begin, members.row + begin, members.columns);
  free(members.end);
  free(members.row);
  free(members.columns);
  return status;
}

EsslaStatus essla_cpu_factor_modes(const Execution *run, const LevelRows *rows, const Aggregates *aggregates, int32_t modes,
                                   const double *fine, double *tentative, double *coarse)
{
  const Team team = essla_multigrid_team(run, rows);
  Factoring  job  = {.aggregates = aggregates, .modes = modes, .fine = fine, .level = rows};
  job.tentative   = tentative;
  job.coarse      = coarse;
  TRY(essla_allocate((size_t)team.parts * sizeof *job.spans, &job.spans));
  EsslaStatus status = essla_multigrid_run(&team, find_span, &job);
  if (status == ESSLA_OK) status = essla_spgemm_run(run, team.parts, factor_part, &job);
  free(job.spans);
  return status;
}
