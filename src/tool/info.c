/* essla info FILE: the tiles, and what the model predicts for each candidate. */
#include "core/text.h"
#include "tool/commands.h"

#include <petscessla.h>

typedef struct {
  const char   *key;
  char          title[64];
  EsslaForecast forecast;
} Prediction;

enum { VECTOR, DENSE, SPARSE, PREDICTIONS };

static PetscErrorCode ViewTiles(Mat A, const char *name)
{
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectSetName((PetscObject)A, name));
  PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
  PetscCall(PetscViewerASCIIGetStdout(PetscObjectComm((PetscObject)A), &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscFunctionReturn(0);
}

static void PrintTable(const Prediction *prediction)
{
  const EsslaForecast *forecast = &prediction->forecast;

  printf("\n%-24s %14s %14s\n", prediction->title, "each, us", "to prepare, us");
  for (int k = 0; k < forecast->count; k++) {
    const EsslaCandidate *candidate = &forecast->candidates[k];

    if (candidate->applies || k == forecast->chosen)
      printf("  %-22s %14.1f %14.1f%s\n", candidate->name, 1e6 * candidate->seconds, 1e6 * candidate->preparation_seconds,
             k == forecast->chosen ? "  chosen" : "");
    else printf("  %-22s %14s\n", candidate->name, "does not apply");
  }
}

static void PrintMember(const Prediction *prediction)
{
  const EsslaForecast *forecast = &prediction->forecast;

  printf(",\n \"%s\": {\"chosen\": \"%s\", \"candidates\": [", prediction->key, forecast->candidates[forecast->chosen].name);
  for (int k = 0; k < forecast->count; k++) {
    const EsslaCandidate *candidate = &forecast->candidates[k];

    printf("%s\n  {\"name\": \"%s\", ", k ? "," : "", candidate->name);
    if (candidate->applies) printf("\"seconds\": %.6g, \"preparation_seconds\": %.6g}", candidate->seconds, candidate->preparation_seconds);
    else printf("\"seconds\": null, \"preparation_seconds\": null}");
  }
  printf("]}");
}

static PetscErrorCode Predict(Mat A, PetscInt columns, Prediction predictions[PREDICTIONS], int *count)
{
  PetscInt rows, width;

  PetscFunctionBeginUser;
  predictions[VECTOR] = (Prediction){.key = "spmv", .title = "times a vector"};
  predictions[DENSE]  = (Prediction){.key = "spmm"};
  predictions[SPARSE] = (Prediction){.key = "spgemm", .title = "times itself"};
  PetscCall(PetscSNPrintf(predictions[DENSE].title, sizeof predictions->title, "times %" PetscInt_FMT " columns", columns));
  PetscCall(MatGetSize(A, &rows, &width));
  *count = rows == width ? PREDICTIONS : SPARSE;
  PetscCall(MatESSLAForecast(A, ESSLA_NORMAL, 1, &predictions[VECTOR].forecast));
  PetscCall(MatESSLAForecast(A, ESSLA_NORMAL, columns, &predictions[DENSE].forecast));
  if (*count > SPARSE) PetscCall(MatESSLAForecastProduct(A, A, &predictions[SPARSE].forecast));
  PetscFunctionReturn(0);
}

PetscErrorCode ToolInfo(Mat A, const char *name)
{
  Prediction  predictions[PREDICTIONS];
  PetscBool   as_json = PETSC_FALSE;
  PetscInt    columns = 32, rows, width;
  PetscMPIInt rank, ranks;
  MatInfo     info;
  const char *profile;
  int         count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-json", &as_json, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-columns", &columns, NULL));
  PetscCall(ToolConvertFromOptions(A));
  PetscCall(Predict(A, columns, predictions, &count));
  if (!as_json) PetscCall(ViewTiles(A, name));
  PetscCall(PetscESSLAGetProfile(&profile));
  PetscCall(MatGetSize(A, &rows, &width));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &ranks));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  if (rank > 0) PetscFunctionReturn(0);
  if (!as_json) {
    printf("\nPredicted from %s:\n", profile ? profile : "the built-in constants; essla calibrate measures this machine's");
    for (int k = 0; k < count; k++) PrintTable(&predictions[k]);
    PetscFunctionReturn(0);
  }
  printf("{\"file\": ");
  write_json_string(stdout, name);
  printf(", \"rows\": %" PetscInt_FMT ", \"columns\": %" PetscInt_FMT
         ", \"entries\": %.0f, \"ranks\": %d, \"dense_columns\": %" PetscInt_FMT ", \"profile\": ",
         rows, width, info.nz_used, ranks, columns);
  if (profile) write_json_string(stdout, profile);
  else printf("null");
  for (int k = 0; k < count; k++) PrintMember(&predictions[k]);
  printf("}\n");
  PetscFunctionReturn(0);
}
