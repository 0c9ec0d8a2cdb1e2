/* The table of results: a line for each race and layout. */
#include "report.h"

enum { NAME_WIDTH = 32, RATIO_WIDTH = 12 };

LayoutLabel ReportLayoutLabel(const Bench *bench, Layout layout)
{
  LayoutLabel label = {"gpu"};

  if (layout != LAYOUT_GPU)
    snprintf(label.text, sizeof label.text, "%d %s", layout == LAYOUT_CORE ? 1 : bench->machine.ranks, layout_names[layout]);
  return label;
}

ResultLabel ReportResultLabel(const Result *result)
{
  ResultLabel label;

  if (result->dense_columns) snprintf(label.text, sizeof label.text, "%s x %d", result->name, result->dense_columns);
  else snprintf(label.text, sizeof label.text, "%s", result->name);
  return label;
}

void ReportPrintHeading(const Bench *bench)
{
  printf("ESSLA %s, PETSc %d.%d.%d", ESSLA_VERSION, PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR);
  if (bench->mkl[0]) printf(", MKL %s", bench->mkl);
  if (bench->graphblas[0]) printf(", GraphBLAS %s", bench->graphblas);
  if (bench->gpu[0]) printf(", %s", bench->gpu);
  printf("\nBandwidth in GB/s:");
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (bench->layouts & BIT(layout) && !isnan(bench->machine.bandwidth[layout]))
      printf("  %s %.1f", ReportLayoutLabel(bench, layout).text, bench->machine.bandwidth[layout] / 1e9);
  printf("\nTimes are medians of the rounds. Under a peer: its time over ESSLA's, the spread in percent, and * for a loss.\n"
         "pack, new: analysis and packing, and new values, in products. bytes: packed over CSR. bw: ESSLA's share of the bandwidth.\n"
         "core, col: ESSLA's core interface, which the libraries race. memory: over what the target allows.\n");
  fflush(stdout);
}

static bool OnGpu(const Result *result)
{
  return result->layouts & BIT(LAYOUT_GPU);
}

static bool HasColumn(const Result *result, Peer peer)
{
  return result->peers & BIT(peer) && (OWN_VARIANTS & BIT(peer) || OnGpu(result) == !!(GPU_PEERS & BIT(peer)));
}

static void PrintColumnTitles(const Result *result)
{
  printf("\n%-*s %-10s %9s %-9s %9s %9s", NAME_WIDTH, result->section, "operation", "nonzeros", "on", "essla us",
         OnGpu(result) ? "aijcu. us" : "aij us");
  for (Peer peer = 0; peer < PEER_ESSLA; peer++)
    if (HasColumn(result, peer)) printf(" %*s", RATIO_WIDTH, peer_names[peer]);
  if (result->operation == OPERATION_TILING) printf(" %9s  %-16s %s\n", "core us", "chosen", "sweep's best");
  else if (result->operation == OPERATION_LU) printf(" %7s %10s\n", "peak MB", "of superlu");
  else if (result->operation == OPERATION_ROUNDED) printf(" %6s %5s %9s %9s %9s\n", "pack", "bytes", "error", "of single", "of magn.");
  else if (result->operation == OPERATION_MULTIGRID)
    printf(" %6s %6s %6s %6s %7s %6s\n", "its", "peer's", "solve", "renew", "of peer", "memory");
  else if (SOLVES & BIT(result->operation)) printf(" %6s %6s\n", "its", "peer's");
  else if (DENSE_PRODUCTS & BIT(result->operation)) printf(" %9s %9s %6s %6s\n", "core us", "col us", "pack", "memory");
  else if (SPARSE_PRODUCTS & BIT(result->operation))
    printf(" %9s %6s %6s %7s %9s\n", "core us", "memory", "of aij", "error %", "predict %");
  else printf(" %6s %5s %5s %7s %4s\n", "pack", "new", "bytes", "peak MB", "bw %");
}

static void PrintFigure(int width, int decimals, double figure)
{
  if (isnan(figure)) printf(" %*s", width, "-");
  else printf(" %*.*f", width, decimals, figure);
}

static void PrintTime(const Timing *timing)
{
  if (timing && timing->failure[0]) printf(" %9s", "FAILED");
  else if (timing) PrintFigure(9, timing->seconds < 1e-4 ? 2 : 0, timing->seconds * 1e6);
  else PrintFigure(9, 0, NAN);
}

static void PrintRatio(const Result *result, Layout layout, Peer peer)
{
  const Timing *rival   = result_rival(result, layout, BIT(peer));
  const Timing *entrant = result_entrant(result, layout, result_counterparts(result, BIT(peer)));
  const double  ratio   = result_speedup(result, layout, BIT(peer));

  if (!rival || !entrant || isnan(ratio)) printf(" %*s", RATIO_WIDTH, rival && rival->failure[0] ? "FAILED" : "-");
  else printf(" %7.2f%c%3.0f%%", ratio, ratio < 1 ? '*' : ' ', 100 * hypot(rival->spread, entrant->spread));
}

static void PrintPacking(const Bench *bench, const Result *result, Layout layout)
{
  const Packing *packing = &result->packing[layout];

  PrintFigure(6, 1, result_in_products(result, layout, packing->analysis_seconds));
  PrintFigure(5, 1, result_in_products(result, layout, packing->new_values_seconds));
  PrintFigure(5, 2, result_packed_share(result, layout));
  PrintFigure(7, 0, packing->peak_bytes / 1e6);
  PrintFigure(4, 0, 100 * result_byte_rate(result, layout, PEER_ESSLA) / bench->machine.bandwidth[layout]);
}

static void PrintMatrixProduct(const Result *result, Layout layout)
{
  const Timing *timings = result->timing[layout];

  PrintTime(&timings[PEER_ESSLA_CORE]);
  if (result->operation == OPERATION_TILING) printf("  %-16s %s", timings[PEER_ESSLA_CORE].variant, timings[PEER_SWEEP].variant);
  else if (DENSE_PRODUCTS & BIT(result->operation)) {
    PrintTime(&timings[PEER_ESSLA_COLUMNS]);
    PrintFigure(6, 1, result_in_products(result, layout, result_entrant(result, layout, ENTRANTS)->preparation_seconds));
    PrintFigure(6, 2, result_memory_share(result, layout));
  } else {
    PrintFigure(6, 2, result_memory_share(result, layout));
    PrintFigure(6, 2, result_memory_over(result, layout, PEER_AIJ));
    PrintFigure(7, 2, result_prediction_error(result, layout));
    PrintFigure(9, 2, result_prediction_cost(result, layout));
  }
}

static void PrintFactorMemory(const Result *result, Layout layout)
{
  PrintFigure(7, 0, result->timing[layout][PEER_ESSLA].memory_bytes / 1e6);
  PrintFigure(10, 2, result_memory_over(result, layout, PEER_SUPERLU));
}

static void PrintRounding(const Result *result, Layout layout)
{
  const Timing *timings = result->timing[layout];

  PrintFigure(6, 1, result->packing[layout].analysis_seconds / timings[PEER_EXACT].seconds);
  PrintFigure(5, 2, result_packed_share(result, layout));
  printf(" %9.2g %9.2g %9.2g", timings[PEER_ESSLA].error, timings[PEER_SINGLE].error, timings[PEER_MAGNITUDE].error);
}

static void PrintSolve(const Result *result, Layout layout)
{
  const Timing *ours = &result->timing[layout][PEER_ESSLA], *rival = result_rival(result, layout, DEFAULT_PEERS | BIT(PEER_SEPARATE));

  PrintFigure(6, 0, ours->iterations);
  if (!rival) return;
  PrintFigure(6, 0, rival->iterations);
  if (result->operation != OPERATION_MULTIGRID) return;
  PrintFigure(6, 2, rival->solve_seconds / ours->solve_seconds);
  PrintFigure(6, 2, result_renewal_share(result, layout));
  PrintFigure(7, 2, ours->renewal_seconds / rival->renewal_seconds);
  PrintFigure(6, 2, ours->memory_bytes / rival->memory_bytes);
}

static void PrintLine(const Bench *bench, const Result *result, Layout layout)
{
  printf("%-*s %-10s %9d %-9s", NAME_WIDTH, ReportResultLabel(result).text, operation_names[result->operation], result->nonzeros,
         ReportLayoutLabel(bench, layout).text);
  PrintTime(&result->timing[layout][PEER_ESSLA]);
  PrintTime(result_rival(result, layout, DEFAULT_PEERS));
  for (Peer peer = 0; peer < PEER_ESSLA; peer++)
    if (HasColumn(result, peer)) PrintRatio(result, layout, peer);
  if (MATRIX_PRODUCTS & BIT(result->operation)) PrintMatrixProduct(result, layout);
  else if (result->operation == OPERATION_LU) PrintFactorMemory(result, layout);
  else if (result->operation == OPERATION_ROUNDED) PrintRounding(result, layout);
  else if (SOLVES & BIT(result->operation)) PrintSolve(result, layout);
  else PrintPacking(bench, result, layout);
  putchar('\n');
  for (Peer peer = 0; peer < PEER_COUNT; peer++)
    if (result->timing[layout][peer].failure[0]) printf("  %s FAILED: %s\n", peer_names[peer], result->timing[layout][peer].failure);
}

void ReportPrintLatest(const Bench *bench)
{
  const Result *result = &bench->results[bench->result_count - 1];

  if (result == bench->results || strcmp(result[-1].section, result->section) != 0 || OnGpu(&result[-1]) != OnGpu(result))
    PrintColumnTitles(result);
  if (result->skipped[0])
    printf("%-*s %-10s skipped: %s\n", NAME_WIDTH, ReportResultLabel(result).text, operation_names[result->operation], result->skipped);
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (result_entrant(result, layout, ENTRANTS)) PrintLine(bench, result, layout);
  fflush(stdout);
}
