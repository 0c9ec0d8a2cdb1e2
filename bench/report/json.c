/* The results as JSON. docs/benchmarks.md describes the members. */
#include "core/text.h"
#include "report.h"

#include <errno.h>

typedef struct {
  FILE *file;
  bool  first; /* no comma is due */
} Json;

static void Key(Json *json, const char *key)
{
  if (!json->first) fputc(',', json->file);
  json->first = false;
  if (key) fprintf(json->file, "\"%s\":", key);
  else fputc('\n', json->file);
}

static void Open(Json *json, const char *key, char bracket)
{
  Key(json, key);
  fputc(bracket, json->file);
  json->first = true;
}

static void Close(Json *json, char bracket)
{
  fputc(bracket, json->file);
  json->first = false;
}

/* An empty string, like a figure that was not measured, is null. */
static void String(Json *json, const char *key, const char *string)
{
  Key(json, key);
  if (string[0]) write_json_string(json->file, string);
  else fputs("null", json->file);
}

static void Number(Json *json, const char *key, double number)
{
  Key(json, key);
  if (isfinite(number)) fprintf(json->file, "%.12g", number);
  else fputs("null", json->file);
}

static void Boolean(Json *json, const char *key, bool truth)
{
  Key(json, key);
  fputs(truth ? "true" : "false", json->file);
}

static void WriteContenders(Json *json, const Result *result, Layout layout, double bandwidth)
{
  Open(json, "contenders", '{');
  for (Peer peer = 0; peer < PEER_COUNT; peer++) {
    const Timing *timing = &result->timing[layout][peer];

    if (!timing->entered) continue;
    Open(json, peer_names[peer], '{');
    Number(json, "seconds", timing->seconds);
    Number(json, "spread", timing->spread);
    Number(json, "bandwidth_share", result_byte_rate(result, layout, peer) / bandwidth);
    String(json, "failure", timing->failure);
    if (LONG_OPERATIONS & BIT(result->operation)) {
      String(json, "variant", timing->variant);
      Number(json, "preparation_seconds", timing->preparation_seconds);
      Number(json, "memory_bytes", timing->memory_bytes);
    }
    if (result->operation == OPERATION_ROUNDED) Number(json, "error", timing->error);
    if (SOLVES & BIT(result->operation)) {
      Number(json, "iterations", timing->iterations);
      Number(json, "solve_seconds", timing->solve_seconds);
      Number(json, "renewal_seconds", timing->renewal_seconds);
    }
    Close(json, '}');
  }
  Close(json, '}');
}

static void WriteLayout(Json *json, const Result *result, Layout layout, double bandwidth)
{
  const Packing *packing = &result->packing[layout];

  Open(json, layout_names[layout], '{');
  WriteContenders(json, result, layout, bandwidth);
  Open(json, "speedup", '{');
  for (Peer peer = 0; peer < PEER_ESSLA; peer++)
    if (result_rival(result, layout, BIT(peer))) Number(json, peer_names[peer], result_speedup(result, layout, BIT(peer)));
  Close(json, '}');
  Number(json, "analysis_seconds", packing->analysis_seconds);
  Number(json, "analysis_products", result_in_products(result, layout, packing->analysis_seconds));
  Number(json, "new_values_seconds", packing->new_values_seconds);
  Number(json, "new_values_products", result_in_products(result, layout, packing->new_values_seconds));
  Number(json, "packed_bytes", packing->packed_bytes);
  Number(json, "csr_bytes", packing->csr_bytes);
  Number(json, "peak_bytes", packing->peak_bytes);
  if (result->operation == OPERATION_SQUARE) {
    Number(json, "predicted_entries", result->prediction[layout].entries);
    Number(json, "prediction_seconds", result->prediction[layout].seconds);
  }
  Close(json, '}');
}

static void WriteResult(Json *json, const Machine *machine, const Result *result)
{
  Open(json, NULL, '{');
  String(json, "section", result->section);
  String(json, "name", result->name);
  String(json, "operation", operation_names[result->operation]);
  Boolean(json, "as_is", result->as_is);
  String(json, "skipped", result->skipped);
  Number(json, "rows", result->rows);
  Number(json, "columns", result->columns);
  Number(json, "nonzeros", result->nonzeros);
  Number(json, "rounds", result->rounds);
  if (DENSE_PRODUCTS & BIT(result->operation)) Number(json, "dense_columns", result->dense_columns);
  if (SPARSE_PRODUCTS & BIT(result->operation)) {
    Number(json, "entries", result->entries);
    Number(json, "multiplications", result->multiplications);
  }
  if (MATRIX_PRODUCTS & BIT(result->operation)) Number(json, "allowed_bytes", result->allowed_bytes);
  Open(json, "layouts", '{');
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (result_entrant(result, layout, ENTRANTS)) WriteLayout(json, result, layout, machine->bandwidth[layout]);
  Close(json, '}');
  Close(json, '}');
}

static void WriteTarget(Json *json, const Bench *bench, const Target *target)
{
  Open(json, NULL, '{');
  String(json, "target", target->label);
  Number(json, target_is_speedup(target) ? "at_least" : "at_most", target->goal);
  Open(json, "layouts", '{');
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    const Standing standing = ReportJudge(bench, target, layout);

    if (!(target->layouts & BIT(layout))) continue;
    Open(json, layout_names[layout], '{');
    Number(json, "figure", standing.figure);
    String(json, "verdict", verdict_names[standing.verdict]);
    String(json, "worst", standing.worst ? standing.worst->name : "");
    Close(json, '}');
  }
  Close(json, '}');
  Close(json, '}');
}

static void WriteRun(Json *json, const Bench *bench)
{
  char petsc[32];

  snprintf(petsc, sizeof petsc, "%d.%d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR);
  String(json, "essla", ESSLA_VERSION);
  String(json, "petsc", petsc);
  String(json, "mkl", bench->mkl);
  String(json, "graphblas", bench->graphblas);
  String(json, "gpu", bench->gpu);
  Number(json, "cores", bench->machine.ranks);
  Number(json, "rounds", (double)bench->settings.rounds);
  Number(json, "seed", (double)bench->settings.seed);
  Open(json, "bandwidth", '{');
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (bench->layouts & BIT(layout)) Number(json, layout_names[layout], bench->machine.bandwidth[layout]);
  Close(json, '}');
}

PetscErrorCode ReportWriteJson(const Bench *bench, bool finished)
{
  const char *path = bench->settings.json;

  PetscFunctionBeginUser;
  if (!path[0]) PetscFunctionReturn(0);
  Json json = {fopen(path, "w"), true};
  PetscCheck(json.file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot write %s: %s", path, strerror(errno));
  fputc('{', json.file);
  WriteRun(&json, bench);
  Boolean(&json, "finished", finished);
  Open(&json, "results", '[');
  for (int i = 0; i < bench->result_count; i++) WriteResult(&json, &bench->machine, &bench->results[i]);
  Close(&json, ']');
  Open(&json, "targets", '[');
  for (int i = 0; finished && bench->with_targets && i < target_count; i++) WriteTarget(&json, bench, &targets[i]);
  fputs("]}\n", json.file);
  const bool written = !ferror(json.file);
  PetscCheck(!fclose(json.file) && written, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "cannot write %s: %s", path, strerror(errno));
  PetscFunctionReturn(0);
}
