/* What follows the table: the losses, the failures and the targets. */
#include "report.h"

enum { LABEL_WIDTH = 48, CELL_WIDTH = 15 };

static void PrintRace(const Bench *bench, const Result *result, Layout layout)
{
  printf("%s (%s, %s, %s)", ReportResultLabel(result).text, result->section, operation_names[result->operation],
         ReportLayoutLabel(bench, layout).text);
}

/* Counts the races lost to a peer, and names the worst. The table marks each one. */
static void PrintLosses(const Bench *bench, Peer peer)
{
  const Result *worst        = NULL;
  Layout        worst_layout = LAYOUT_CORE;
  double        worst_ratio  = 1;
  int           races = 0, losses = 0;

  for (int i = 0; i < bench->result_count; i++) {
    for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
      const double ratio = result_speedup(&bench->results[i], layout, BIT(peer));

      races += !isnan(ratio);
      losses += ratio < 1;
      if (ratio < worst_ratio) {
        worst        = &bench->results[i];
        worst_layout = layout;
        worst_ratio  = ratio;
      }
    }
  }
  if (!races) return;
  printf("  %-12s %3d of %3d", peer_names[peer], losses, races);
  if (worst) {
    printf(", the worst %.2f on ", worst_ratio);
    PrintRace(bench, worst, worst_layout);
  }
  putchar('\n');
}

static void PrintFailures(const Bench *bench)
{
  for (int i = 0; i < bench->result_count; i++) {
    for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
      for (Peer peer = 0; peer < PEER_COUNT; peer++) {
        const char *failure = bench->results[i].timing[layout][peer].failure;

        if (!failure[0]) continue;
        printf("FAILED: %s on ", peer_names[peer]);
        PrintRace(bench, &bench->results[i], layout);
        printf(": %s\n", failure);
      }
    }
  }
}

Standing ReportJudge(const Bench *bench, const Target *target, Layout layout)
{
  const Settings *settings   = &bench->settings;
  const unsigned  operations = target->scope.operations, vector_suites = BIT(SUITE_SPMV) | BIT(SUITE_PROLONGATORS) | BIT(SUITE_END_TO_END);
  const bool      lacks_suites  = operations & (PRODUCTS | WORKLOADS) && (settings->suites & vector_suites) != vector_suites;
  const bool      lacks_columns = operations & DENSE_PRODUCTS && !target->scope.columns && !SettingsHaveDefaultColumns(settings);
  const Omissions omissions     = {
          (settings->partial && operations != BIT(OPERATION_EX56)) || lacks_suites, strcmp(settings->real_pattern, "*") != 0,
          lacks_columns || SettingsUndersized(settings, layout == LAYOUT_GPU ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU, operations)};

  return target_judge(target, layout, bench->results, bench->result_count, omissions);
}

static void PrintTarget(const Bench *bench, const Target *target)
{
  const Result *culprits[LAYOUT_COUNT] = {0};

  printf("%-*s %s %5.2f", LABEL_WIDTH, target->label, target_is_speedup(target) ? ">=" : "<=", target->goal);
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    const Standing standing = ReportJudge(bench, target, layout);

    if (!(target->layouts & BIT(layout))) printf(" %*s", CELL_WIDTH, "");
    else if (isnan(standing.figure)) printf(" %7s %-7s", "", verdict_names[standing.verdict]);
    else printf(" %7.3f %-7s", standing.figure, verdict_names[standing.verdict]);
    if (target->layouts & BIT(layout) && standing.verdict == VERDICT_MISSED) culprits[layout] = standing.worst;
  }
  putchar('\n');
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    if (!culprits[layout]) continue;
    printf("    worst: ");
    PrintRace(bench, culprits[layout], layout);
    putchar('\n');
  }
}

void ReportPrintSummary(const Bench *bench)
{
  printf("\nRaces lost\n");
  for (Peer peer = 0; peer < PEER_ESSLA; peer++) PrintLosses(bench, peer);
  PrintFailures(bench);
  if (bench->with_targets) {
    printf("\n%-*s %8s", LABEL_WIDTH, "Target", "goal");
    for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
      printf("   %-*s", CELL_WIDTH - 2, bench->layouts & BIT(layout) ? ReportLayoutLabel(bench, layout).text : layout_names[layout]);
    putchar('\n');
    for (int i = 0; i < target_count; i++) PrintTarget(bench, &targets[i]);
    printf("partial: judged on fewer or smaller matrices than the target names.\n");
  }
  fflush(stdout);
}
