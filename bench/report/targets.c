#include "targets.h"

#include <math.h>
#include <string.h>

enum {
  CPU          = CPU_LAYOUTS,
  CORE         = BIT(LAYOUT_CORE),
  ONE_RANK     = CORE | BIT(LAYOUT_THREADS),
  RANKS        = BIT(LAYOUT_RANKS),
  UNTHREADED   = CORE | RANKS,
  GPU          = BIT(LAYOUT_GPU),
  MULT         = BIT(OPERATION_MULT),
  UNTRANSPOSED = MULT | BIT(OPERATION_ADD),
  UNEVEN       = BIT(GROUP_IRREGULAR) | BIT(GROUP_REAL),
  GENERATED    = BIT(GROUP_PDE) | BIT(GROUP_IRREGULAR),
  ALL          = GENERATED | BIT(GROUP_REAL),
  LIBRARIES    = BIT(PEER_MKL) | BIT(PEER_GRAPHBLAS),
  MULTIGRIDS   = BIT(PEER_AIJ) | BIT(PEER_BOOMERAMG)
};

/* clang-format off */
#define MEAN(set, among, count) .operations = (set), .groups = (among), .members = (count)
#define PDE                     {MEAN(MULT, BIT(GROUP_PDE), 5)}
#define IRREGULAR               {MEAN(MULT, UNEVEN, 3)}
#define ALL_FAMILIES            {MEAN(MULT, ALL, 8)}
#define FAMILY(name)            {MEAN(MULT, EVERY, 1), .family = (name)}
#define PROLONGATORS(operation) {MEAN(BIT(operation), BIT(GROUP_PDE), 5)}
#define WORST(set)              {.operations = (set), .groups = EVERY}
#define WORST_PDE               {.operations = MULT, .groups = BIT(GROUP_PDE)}
#define SPMM(count)             {MEAN(BIT(OPERATION_SPMM), ALL, 8), .columns = (count)}
#define COLUMN_MAJOR(count)     {MEAN(BIT(OPERATION_SPMM), ALL, 8), .columns = (count), .entrants = BIT(PEER_ESSLA_COLUMNS)}
#define FP32(count)             {MEAN(BIT(OPERATION_SPMM_FP32), UNEVEN, 3), .columns = (count)}
#define TILING                  {MEAN(BIT(OPERATION_TILING), GENERATED, 7)}
#define SPGEMM(operation)       {MEAN(BIT(operation), ALL, 7)}
#define FINISHED(operation)     {MEAN(BIT(operation), ALL, 7), .where_rival_finishes = true}
#define LARGE_SQUARES           {MEAN(BIT(OPERATION_SQUARE), GENERATED, 6)}
#define LU                      {MEAN(BIT(OPERATION_LU), BIT(GROUP_PDE), 4)}
#define ROUNDED                 {MEAN(BIT(OPERATION_ROUNDED), BIT(GROUP_PDE), 3)}
#define WORST_ROUNDED           {.operations = BIT(OPERATION_ROUNDED), .groups = BIT(GROUP_REAL)}
#define KRYLOV(operation)       {MEAN(BIT(operation), BIT(GROUP_PDE), 5)}
#define AMG                     {MEAN(BIT(OPERATION_MULTIGRID), BIT(GROUP_PDE), 6)}
#define WORST_AMG               WORST(BIT(OPERATION_MULTIGRID))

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

  {"SpMM through PETSc over aij",                   CPU,            SPMM(0),                      MEASURE_SPEEDUP,  DEFAULT_PEERS,       3.5},
  {"  aij, 8 columns",                              CPU,            SPMM(8),                      MEASURE_SPEEDUP,  DEFAULT_PEERS,       3.5},
  {"  aij, 32 columns",                             CPU,            SPMM(32),                     MEASURE_SPEEDUP,  DEFAULT_PEERS,       3.5},
  {"  aij, 128 columns",                            CPU,            SPMM(128),                    MEASURE_SPEEDUP,  DEFAULT_PEERS,       3.5},
  {"SpMM over MKL, best layouts",                   ONE_RANK,       SPMM(0),                      MEASURE_SPEEDUP,  MKL_SPMM_PEERS,      1.8},
  {"  MKL, 8 columns",                              ONE_RANK,       SPMM(8),                      MEASURE_SPEEDUP,  MKL_SPMM_PEERS,      1.8},
  {"  MKL, 32 columns",                             ONE_RANK,       SPMM(32),                     MEASURE_SPEEDUP,  MKL_SPMM_PEERS,      1.8},
  {"  MKL, 128 columns",                            ONE_RANK,       SPMM(128),                    MEASURE_SPEEDUP,  MKL_SPMM_PEERS,      1.8},
  {"  column-major alone, over MKL's best",         ONE_RANK,       COLUMN_MAJOR(0),              MEASURE_SPEEDUP,  MKL_SPMM_PEERS,      1.8},
  {"SpMM through PETSc over aijcusparse",           GPU,            SPMM(0),                      MEASURE_SPEEDUP,  DEFAULT_PEERS,       4},
  {"  aijcusparse, 8 columns",                      GPU,            SPMM(8),                      MEASURE_SPEEDUP,  DEFAULT_PEERS,       4},
  {"  aijcusparse, 32 columns",                     GPU,            SPMM(32),                     MEASURE_SPEEDUP,  DEFAULT_PEERS,       4},
  {"  aijcusparse, 128 columns",                    GPU,            SPMM(128),                    MEASURE_SPEEDUP,  DEFAULT_PEERS,       4},
  {"SpMM over cuSPARSE, best layouts, 32 columns",  GPU,            SPMM(32),                     MEASURE_SPEEDUP,  CUSPARSE_SPMM_PEERS, 2.2},
  {"  column-major alone, 32 columns",              GPU,            COLUMN_MAJOR(32),             MEASURE_SPEEDUP,  CUSPARSE_SPMM_PEERS, 2.2},
  {"SpMM over cuSPARSE, best layouts, 128 columns", GPU,            SPMM(128),                    MEASURE_SPEEDUP,  CUSPARSE_SPMM_PEERS, 1.5},
  {"  column-major alone, 128 columns",             GPU,            COLUMN_MAJOR(128),            MEASURE_SPEEDUP,  CUSPARSE_SPMM_PEERS, 1.5},
  {"SpMM fp32, rmat, pruned, real over cuSPARSE",   GPU,            FP32(32),                     MEASURE_SPEEDUP,  CUSPARSE_SPMM_PEERS, 1.8},
  {"SpMM, any one matrix over the best peer",       ONE_RANK | GPU, WORST(BIT(OPERATION_SPMM)),   MEASURE_SPEEDUP,  RIVALS,              0.9},
  {"  through PETSc, over aij or aijcusparse",      CPU | GPU,      WORST(BIT(OPERATION_SPMM)),   MEASURE_SPEEDUP,  DEFAULT_PEERS,       0.9},
  {"SpMM workspace over the dense operands",        CPU | GPU,      WORST(DENSE_PRODUCTS),        MEASURE_MEMORY,   0,                   1},
  {"SpMM tiling, time over a sweep's best",         CORE | GPU,     TILING,                       MEASURE_SLOWDOWN, BIT(PEER_SWEEP),     1.05},
  {"  the worst single tiling",                     CORE | GPU,     WORST(BIT(OPERATION_TILING)), MEASURE_SLOWDOWN, BIT(PEER_SWEEP),     1.05},

  {"first A * A over aij",                          CPU,            SPGEMM(OPERATION_SQUARE),         MEASURE_SPEEDUP,          DEFAULT_PEERS,      3},
  {"first A * A over MKL or GraphBLAS",             ONE_RANK,       SPGEMM(OPERATION_SQUARE),         MEASURE_SPEEDUP,          LIBRARIES,          1.5},
  {"first PtAP over aij",                           ONE_RANK,       SPGEMM(OPERATION_PTAP),           MEASURE_SPEEDUP,          DEFAULT_PEERS,      3},
  {"reused A * A over aij",                         CPU,            SPGEMM(OPERATION_SQUARE_REUSE),   MEASURE_SPEEDUP,          DEFAULT_PEERS,      1.2},
  {"reused PtAP over aij",                          CPU,            SPGEMM(OPERATION_PTAP_REUSE),     MEASURE_SPEEDUP,          DEFAULT_PEERS,      2},
  {"first A * A over cuSPARSE, where it finishes",  GPU,            FINISHED(OPERATION_SQUARE),       MEASURE_SPEEDUP,          BIT(PEER_CUSPARSE), 4},
  {"first A * A over aijcusparse",                  GPU,            FINISHED(OPERATION_SQUARE),       MEASURE_SPEEDUP,          DEFAULT_PEERS,      2},
  {"first PtAP over aijcusparse",                   GPU,            FINISHED(OPERATION_PTAP),         MEASURE_SPEEDUP,          DEFAULT_PEERS,      3},
  {"reused A * A, time over aijcusparse's",         GPU,            FINISHED(OPERATION_SQUARE_REUSE), MEASURE_SLOWDOWN,         DEFAULT_PEERS,      1.1},
  {"reused PtAP, time over aijcusparse's",          GPU,            FINISHED(OPERATION_PTAP_REUSE),   MEASURE_SLOWDOWN,         DEFAULT_PEERS,      1.1},
  {"ex56 with GAMG over aij",                       UNTHREADED,     WORST(BIT(OPERATION_EX56)),       MEASURE_SPEEDUP,          DEFAULT_PEERS,      1.4},
  {"SpGEMM peak memory over its bound",             ONE_RANK | GPU, WORST(FIRST_PRODUCTS),            MEASURE_MEMORY,           0,                  1},
  {"first PtAP on ranks over aij",                  RANKS,          SPGEMM(OPERATION_PTAP),           MEASURE_SPEEDUP,          DEFAULT_PEERS,      1.5},
  {"  its peak memory over aij's",                  RANKS,          SPGEMM(OPERATION_PTAP),           MEASURE_MEMORY_OVER_AIJ,  0,                  1},
  {"size prediction, mean error in percent",        ONE_RANK | GPU, SPGEMM(OPERATION_SQUARE),         MEASURE_PREDICTION_ERROR, 0,                  1.5},
  {"  percent of the product's time, PDE and rmat", ONE_RANK | GPU, LARGE_SQUARES,                    MEASURE_PREDICTION_COST,  0,                  1},

  {"fp32 LU with refinement over fp64 SuperLU", CORE, LU, MEASURE_SPEEDUP,             BIT(PEER_SUPERLU), 1.3},
  {"  its peak memory over SuperLU's",          CORE, LU, MEASURE_MEMORY_OVER_SUPERLU, BIT(PEER_SUPERLU), 0.7},

  {"adaptive SpMV over MKL",                    CPU,       ROUNDED,                        MEASURE_SPEEDUP, BIT(PEER_MKL),      2},
  {"adaptive SpMV over cuSPARSE",               GPU,       ROUNDED,                        MEASURE_SPEEDUP, CUSPARSE_PEERS,     2.6},
  {"adaptive SpMV, any real matrix over exact", CPU | GPU, WORST_ROUNDED,                  MEASURE_SPEEDUP, BIT(PEER_EXACT),    0.95},
  {"CG with Jacobi over PETSc's",               CPU | GPU, KRYLOV(OPERATION_JACOBI_CG),    MEASURE_SPEEDUP, DEFAULT_PEERS,      2.5},
  {"  CG over PETSc's on MATESSLA",             CPU | GPU, KRYLOV(OPERATION_JACOBI_CG),    MEASURE_SPEEDUP, BIT(PEER_EXACT),    1.4},
  {"GMRES with Jacobi over PETSc's",            CPU | GPU, KRYLOV(OPERATION_JACOBI_GMRES), MEASURE_SPEEDUP, DEFAULT_PEERS,      2.5},
  {"  GMRES over PETSc's on MATESSLA",          CPU | GPU, KRYLOV(OPERATION_JACOBI_GMRES), MEASURE_SPEEDUP, BIT(PEER_EXACT),    1.4},
  {"16 right-hand sides over 16 solves",        CPU | GPU, KRYLOV(OPERATION_BLOCK_CG),     MEASURE_SPEEDUP, BIT(PEER_SEPARATE), 2},

  {"multigrid over GAMG",                          CPU,       AMG,       MEASURE_SPEEDUP,       DEFAULT_PEERS, 3},
  {"  over the faster of GAMG and BoomerAMG",      CPU,       AMG,       MEASURE_SPEEDUP,       MULTIGRIDS,    2},
  {"  the solve alone over GAMG's",                CPU,       AMG,       MEASURE_SOLVE_SPEEDUP, DEFAULT_PEERS, 1.8},
  {"multigrid over GAMG on aijcusparse",           GPU,       AMG,       MEASURE_SPEEDUP,       DEFAULT_PEERS, 20},
  {"  the solve alone over that one's",            GPU,       AMG,       MEASURE_SOLVE_SPEEDUP, DEFAULT_PEERS, 2},
  {"multigrid's iterations over GAMG's, at worst", CPU | GPU, WORST_AMG, MEASURE_ITERATIONS,    DEFAULT_PEERS, 1.5},
  {"  peak memory over GAMG's, at worst",          CPU | GPU, WORST_AMG, MEASURE_SOLVER_MEMORY, DEFAULT_PEERS, 1},
  {"  set-up with new values over the first",      CPU | GPU, AMG,       MEASURE_RENEWAL_SHARE, 0,             0.5},
  {"  set-up with new values over GAMG's",         CPU | GPU, AMG,       MEASURE_RENEWAL,       DEFAULT_PEERS, 1},
};
/* clang-format on */

const int         target_count                 = sizeof targets / sizeof *targets;
const char *const verdict_names[VERDICT_COUNT] = {"not run", "met", "MISSED", "partial", "FAILED"};

static bool in_scope(const Scope *scope, const Result *result)
{
  if (!(scope->operations & BIT(result->operation)) || !(scope->groups & BIT(result->group))) return false;
  if (scope->family && (result->group == GROUP_REAL || strcmp(scope->family, result->name) != 0)) return false;
  if (scope->columns && scope->columns != result->dense_columns) return false;
  return !scope->members || !result->as_is;
}

static double speedup(const Target *target, const Result *result, Layout layout)
{
  const Timing *rival = result_rival(result, layout, target->peers), *entrant = result_entrant(result, layout, target->scope.entrants);

  if (!target->scope.entrants) return result_speedup(result, layout, target->peers);
  return rival && entrant ? rival->seconds / entrant->seconds : NAN;
}

static double measure(const Target *target, const Result *result, Layout layout)
{
  static const Timing absent = {.memory_bytes = NAN, .iterations = NAN, .solve_seconds = NAN, .renewal_seconds = NAN};
  const Timing       *ours = &result->timing[layout][PEER_ESSLA], *rival = result_rival(result, layout, target->peers);

  if (!rival || rival->failure[0]) rival = &absent;
  switch (target->measure) {
  case MEASURE_SOLVE_SPEEDUP: return rival->solve_seconds / ours->solve_seconds;
  case MEASURE_ITERATIONS: return ours->iterations / rival->iterations;
  case MEASURE_RENEWAL: return ours->renewal_seconds / rival->renewal_seconds;
  case MEASURE_SOLVER_MEMORY: return ours->memory_bytes / rival->memory_bytes;
  case MEASURE_RENEWAL_SHARE: return result_renewal_share(result, layout);
  case MEASURE_SPEEDUP: return speedup(target, result, layout);
  case MEASURE_SLOWDOWN: return 1 / speedup(target, result, layout);
  case MEASURE_MEMORY: return result_memory_share(result, layout);
  case MEASURE_MEMORY_OVER_AIJ: return result_memory_over(result, layout, PEER_AIJ);
  case MEASURE_MEMORY_OVER_SUPERLU: return result_memory_over(result, layout, PEER_SUPERLU);
  case MEASURE_PREDICTION_ERROR: return result_prediction_error(result, layout);
  case MEASURE_PREDICTION_COST: return result_prediction_cost(result, layout);
  case MEASURE_ANALYSIS: return result_in_products(result, layout, result->packing[layout].analysis_seconds);
  case MEASURE_NEW_VALUES: return result_in_products(result, layout, result->packing[layout].new_values_seconds);
  default: return result_packed_share(result, layout);
  }
}

static bool worse(const Target *target, double figure, double than)
{
  return target_is_speedup(target) ? figure < than : figure > than;
}

/* The figures in a target's scope. The real matrices are summed apart, as together they count as one family. */
typedef struct {
  double        sums[2], worst_figure; /* of logarithms, for a geometric mean */
  int           counts[2], families;   /* a generated family has a figure for each count of columns */
  int           unfinished;            /* generated families on which the rival failed, where the target allows that */
  const Result *worst, *latest_family;
  bool          essla_failed, rival_failed;
} Tally;

static void add_figure(const Target *target, const Result *result, double figure, Tally *tally)
{
  const bool real = result->group == GROUP_REAL;

  tally->sums[real] += target->measure == MEASURE_PREDICTION_ERROR ? figure : log(figure);
  tally->counts[real]++;
  if (!real && !(result->dense_columns && tally->latest_family && !strcmp(tally->latest_family->name, result->name))) tally->families++;
  if (!real) tally->latest_family = result;
  if (!tally->worst || worse(target, figure, tally->worst_figure)) {
    tally->worst        = result;
    tally->worst_figure = figure;
  }
}

static Tally take_tally(const Target *target, Layout layout, const Result *results, int count)
{
  Tally tally = {.worst_figure = NAN};

  for (const Result *result = results; result < results + count; result++) {
    if (!in_scope(&target->scope, result) || !result_entrant(result, layout, ENTRANTS)) continue;

    const Timing *rival  = result_rival(result, layout, target->peers);
    const double  figure = measure(target, result, layout);

    if (result_failed(result, layout)) tally.essla_failed = true;
    if (rival && rival->failure[0]) {
      if (target->scope.where_rival_finishes) tally.unfinished += result->group != GROUP_REAL;
      else tally.rival_failed = true;
    }
    if (!isnan(figure)) add_figure(target, result, figure, &tally);
  }
  return tally;
}

static double mean(const Target *target, const Tally *tally)
{
  const int    generated = tally->counts[0], reals = tally->counts[1];
  const double sum     = (generated ? tally->sums[0] / generated * tally->families : 0) + (reals ? tally->sums[1] / reals : 0);
  const double average = sum / (tally->families + (reals > 0));

  return target->measure == MEASURE_PREDICTION_ERROR ? average : exp(average);
}

Standing target_judge(const Target *target, Layout layout, const Result *results, int count, Omissions omissions)
{
  const Tally tally = take_tally(target, layout, results, count);
  const int   reals = tally.counts[1], members = tally.families + (reals > 0);
  Standing    standing = {.figure = tally.worst_figure, .worst = tally.worst};
  bool        whole    = !omissions.size && !tally.rival_failed;

  if (target->scope.members && members) {
    standing = (Standing){.figure = mean(target, &tally)};
    whole    = whole && members + tally.unfinished == target->scope.members && !(reals && omissions.real_matrices);
  }
  if (tally.essla_failed) standing.verdict = VERDICT_FAILED;
  else if (!members) standing.verdict = VERDICT_NOT_RUN;
  else if (whole && worse(target, standing.figure, target->goal)) standing.verdict = VERDICT_MISSED;
  else standing.verdict = whole && (target->scope.members || !omissions.matrices) ? VERDICT_MET : VERDICT_PARTIAL;
  return standing;
}
