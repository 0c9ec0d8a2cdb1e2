#include "targets.h"

#include <math.h>
#include <string.h>

enum { CPU = CPU_LAYOUTS, GPU = BIT(LAYOUT_GPU), MULT = BIT(OPERATION_MULT), UNTRANSPOSED = MULT | BIT(OPERATION_ADD) };

/* clang-format off */
#define PDE                     {MULT, BIT(GROUP_PDE), NULL, 5}
#define IRREGULAR               {MULT, BIT(GROUP_IRREGULAR) | BIT(GROUP_REAL), NULL, 3}
#define ALL_FAMILIES            {MULT, BIT(GROUP_PDE) | BIT(GROUP_IRREGULAR) | BIT(GROUP_REAL), NULL, 8}
#define FAMILY(name)            {MULT, EVERY, name, 1}
#define PROLONGATORS(operation) {BIT(operation), BIT(GROUP_PDE), NULL, 5}
#define WORST(operations)       {operations, EVERY, NULL, 0}
#define WORST_PDE               {MULT, BIT(GROUP_PDE), NULL, 0}

const Target targets[] = {
  {"PDE over aij",                             CPU,       PDE,                               MEASURE_SPEEDUP,      BIT(PEER_AIJ),  1.9},
  {"PDE over MKL",                             CPU,       PDE,                               MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.4},
  {"PDE over MKL in its fastest form",         CPU,       PDE,                               MEASURE_SPEEDUP,      MKL_PEERS,      1.4},
  {"lap7 over MKL",                            CPU,       FAMILY("lap7"),                    MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.2},
  {"var27 over MKL",                           CPU,       FAMILY("var27"),                   MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.2},
  {"fem3 over MKL",                            CPU,       FAMILY("fem3"),                    MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.2},
  {"mesh over MKL",                            CPU,       FAMILY("mesh"),                    MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.2},
  {"tet over MKL",                             CPU,       FAMILY("tet"),                     MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.2},
  {"fem3 over baij",                           CPU,       FAMILY("fem3"),                    MEASURE_SPEEDUP,      BIT(PEER_BAIJ), 1.3},
  {"rmat, pruned, real over aij",              CPU,       IRREGULAR,                         MEASURE_SPEEDUP,      BIT(PEER_AIJ),  1.4},
  {"rmat, pruned, real over MKL",              CPU,       IRREGULAR,                         MEASURE_SPEEDUP,      BIT(PEER_MKL),  1.15},
  {"PDE over cuSPARSE",                        GPU,       PDE,                               MEASURE_SPEEDUP,      CUSPARSE_PEERS, 2.2},
  {"var27 over cuSPARSE",                      GPU,       FAMILY("var27"),                   MEASURE_SPEEDUP,      CUSPARSE_PEERS, 2.0},
  {"fem3 over cuSPARSE",                       GPU,       FAMILY("fem3"),                    MEASURE_SPEEDUP,      CUSPARSE_PEERS, 1.7},
  {"mesh over cuSPARSE",                       GPU,       FAMILY("mesh"),                    MEASURE_SPEEDUP,      CUSPARSE_PEERS, 1.5},
  {"rmat, pruned, real over cuSPARSE",         GPU,       IRREGULAR,                         MEASURE_SPEEDUP,      CUSPARSE_PEERS, 1.2},
  {"prolongators, transpose over aij",         CPU,       PROLONGATORS(OPERATION_TRANSPOSE), MEASURE_SPEEDUP,      DEFAULT_PEERS,  1.2},
  {"prolongators, add over aij",               CPU,       PROLONGATORS(OPERATION_ADD),       MEASURE_SPEEDUP,      DEFAULT_PEERS,  1.2},
  {"prolongators, transpose over aijcusparse", GPU,       PROLONGATORS(OPERATION_TRANSPOSE), MEASURE_SPEEDUP,      DEFAULT_PEERS,  1.0},
  {"prolongators, add over aijcusparse",       GPU,       PROLONGATORS(OPERATION_ADD),       MEASURE_SPEEDUP,      DEFAULT_PEERS,  1.0},
  {"any one matrix over aij or aijcusparse",   CPU | GPU, WORST(PRODUCTS),                   MEASURE_SPEEDUP,      DEFAULT_PEERS,  0.95},
  {"assembly over aij",                        CPU,       WORST(BIT(OPERATION_ASSEMBLY)),    MEASURE_SPEEDUP,      BIT(PEER_AIJ),  0.95},
  {"GMRES with ILU over aij",                  CPU,       WORST(BIT(OPERATION_GMRES)),       MEASURE_SPEEDUP,      BIT(PEER_AIJ),  0.95},
  {"Newton over aij",                          CPU,       WORST(BIT(OPERATION_NEWTON)),      MEASURE_SPEEDUP,      BIT(PEER_AIJ),  0.95},
  {"analysis and packing, aij products",       CPU,       ALL_FAMILIES,                      MEASURE_ANALYSIS,     0,              20},
  {"  the worst single matrix",                CPU,       WORST(UNTRANSPOSED),               MEASURE_ANALYSIS,     0,              20},
  {"analysis and packing, cuSPARSE products",  GPU,       ALL_FAMILIES,                      MEASURE_ANALYSIS,     0,              40},
  {"  the worst single matrix",                GPU,       WORST(UNTRANSPOSED),               MEASURE_ANALYSIS,     0,              40},
  {"new values, products",                     CPU | GPU, ALL_FAMILIES,                      MEASURE_NEW_VALUES,   0,              4},
  {"  the worst single matrix",                CPU | GPU, WORST(UNTRANSPOSED),               MEASURE_NEW_VALUES,   0,              4},
  {"packed over CSR bytes, PDE",               CPU | GPU, PDE,                               MEASURE_PACKED_SHARE, 0,              0.8},
  {"  the worst single matrix",                CPU | GPU, WORST_PDE,                         MEASURE_PACKED_SHARE, 0,              0.8},
  {"packed over CSR bytes, any matrix",        CPU | GPU, WORST(UNTRANSPOSED),               MEASURE_PACKED_SHARE, 0,              1.25},
};
/* clang-format on */

const int         target_count                 = sizeof targets / sizeof *targets;
const char *const verdict_names[VERDICT_COUNT] = {"not run", "met", "MISSED", "partial", "FAILED"};

static bool in_scope(const Scope *scope, const Result *result)
{
  if (!(scope->operations & BIT(result->operation)) || !(scope->groups & BIT(result->group))) return false;
  if (scope->family && (result->group == GROUP_REAL || strcmp(scope->family, result->name) != 0)) return false;
  return !scope->members || !result->as_is;
}

static double measure(const Target *target, const Result *result, Layout layout)
{
  switch (target->measure) {
  case MEASURE_SPEEDUP: return result_speedup(result, layout, target->peers);
  case MEASURE_ANALYSIS: return result_in_products(result, layout, result->packing[layout].analysis_seconds);
  case MEASURE_NEW_VALUES: return result_in_products(result, layout, result->packing[layout].new_values_seconds);
  default: return result_packed_share(result, layout);
  }
}

static bool worse(const Target *target, double figure, double than)
{
  return target->measure == MEASURE_SPEEDUP ? figure < than : figure > than;
}

/* The figures in a target's scope. The real matrices are summed apart, as together they count as one family. */
typedef struct {
  double        logarithms[2], worst_figure;
  int           counts[2];
  const Result *worst;
  bool          essla_failed, rival_failed;
} Tally;

static Tally take_tally(const Target *target, Layout layout, const Result *results, int count)
{
  Tally tally = {.worst_figure = NAN};

  for (const Result *result = results; result < results + count; result++) {
    if (!in_scope(&target->scope, result) || !result->timing[layout][PEER_ESSLA].entered) continue;

    const Timing *rival  = result_rival(result, layout, target->peers);
    const double  figure = measure(target, result, layout);

    if (result->timing[layout][PEER_ESSLA].failure[0]) tally.essla_failed = true;
    if (rival && rival->failure[0]) tally.rival_failed = true;
    if (isnan(figure)) continue;
    tally.logarithms[result->group == GROUP_REAL] += log(figure);
    tally.counts[result->group == GROUP_REAL]++;
    if (!tally.worst || worse(target, figure, tally.worst_figure)) {
      tally.worst        = result;
      tally.worst_figure = figure;
    }
  }
  return tally;
}

Standing target_judge(const Target *target, Layout layout, const Result *results, int count, Omissions omissions)
{
  const Tally tally = take_tally(target, layout, results, count);
  const int   reals = tally.counts[1], members = tally.counts[0] + (reals > 0);
  Standing    standing = {.figure = tally.worst_figure, .worst = tally.worst};
  bool        whole    = !omissions.size && !tally.rival_failed;

  if (target->scope.members && members) {
    standing = (Standing){.figure = exp((tally.logarithms[0] + (reals ? tally.logarithms[1] / reals : 0)) / members)};
    whole    = whole && members == target->scope.members && !(reals && omissions.real_matrices);
  }
  if (tally.essla_failed) standing.verdict = VERDICT_FAILED;
  else if (!members) standing.verdict = VERDICT_NOT_RUN;
  else if (whole && worse(target, standing.figure, target->goal)) standing.verdict = VERDICT_MISSED;
  else standing.verdict = whole && (target->scope.members || !omissions.matrices) ? VERDICT_MET : VERDICT_PARTIAL;
  return standing;
}
