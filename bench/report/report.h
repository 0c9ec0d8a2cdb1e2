/* The table on stdout and the JSON file. Only rank 0 calls these. */
#ifndef BENCH_REPORT_REPORT_H
#define BENCH_REPORT_REPORT_H

#include "../bench.h"
#include "targets.h"

void ReportPrintHeading(const Bench *bench);
void ReportPrintLatest(const Bench *bench);

/* Losses, failures and targets. */
void ReportPrintSummary(const Bench *bench);

/* Rewrites the file with the results so far, so that a run cut short leaves a valid one. */
PetscErrorCode ReportWriteJson(const Bench *bench, bool finished);

Standing ReportJudge(const Bench *bench, const Target *target, Layout layout);

/* "1 core", "2 threads" and so on. */
typedef struct {
  char text[24];
} LayoutLabel;

LayoutLabel ReportLayoutLabel(const Bench *bench, Layout layout);

/* The matrix's name, with the columns of a dense operand: "fem3 x 32". */
typedef struct {
  char text[NAME_LENGTH + 16];
} ResultLabel;

ResultLabel ReportResultLabel(const Result *result);

#endif
