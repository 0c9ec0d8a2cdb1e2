#include "settings.h"

#include <sys/stat.h>

static const char *const device_names[DEVICE_COUNT] = {"cpu", "cuda"};
static const char *const suite_names[SUITE_COUNT]   = {"spmv", "prolongators", "end-to-end", "spmm",   "tiling",   "spgemm",
                                                       "ex56", "superlu",      "precision",  "krylov", "multigrid"};

/* The sizes are well beyond the last-level caches, but for the solvers', which keeps their set-up short. */
static const Settings defaults = {
    .devices         = BIT(ESSLA_DEVICE_CPU) | (PetscDefined(HAVE_CUDA) ? BIT(ESSLA_DEVICE_CUDA) : 0),
    .layouts         = CPU_LAYOUTS,
    .peers           = RIVALS,
    .suites          = BIT(SUITE_COUNT) - 1,
    .families        = BIT(FAMILY_CHOICES) - 1,
    .nonzeros        = {25000000, 50000000},
    .repeat_nonzeros = {12000000, 25000000},
    .solver_nonzeros = 2000000,
    .lu_rows         = 20000,
    .spmm_nonzeros   = {6000000, 16000000},
    .dense_bytes     = {200000000, 3000000000},
    .spgemm_nonzeros = {2000000, 8000000},
    .ksp_nonzeros    = {8000000, 32000000},
    .columns         = {8, 32, 128},
    .rounds          = 7,
    .seed            = 1,
    .real_pattern    = "*",
};

/* Reads a list of names, separated by commas, as a set. */
static PetscErrorCode GetSet(MPI_Comm comm, const char *option, const char *const names[], int count, unsigned *set)
{
  char      text[1024], choices[1024] = "", *rest = NULL;
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, text, sizeof text, &given));
  if (!given) PetscFunctionReturn(0);
  for (int i = 0; i < count; i++) {
    PetscCall(PetscStrlcat(choices, i ? ", " : "", sizeof choices));
    PetscCall(PetscStrlcat(choices, names[i], sizeof choices));
  }
  *set = 0;
  for (const char *word = strtok_r(text, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
    int i = 0;

    while (i < count && strcmp(word, names[i]) != 0) i++;
    PetscCheck(i < count, comm, PETSC_ERR_USER_INPUT, "%s does not know '%s'; choose from %s", option, word, choices);
    *set |= BIT(i);
  }
  PetscCheck(*set, comm, PETSC_ERR_USER_INPUT, "%s needs a list of names from %s", option, choices);
  PetscFunctionReturn(0);
}

/* A whole number may be written as 25e6. */
static PetscErrorCode ParseCount(MPI_Comm comm, const char *option, const char *text, int64_t most, int64_t *count)
{
  char *end = NULL;

  PetscFunctionBeginUser;
  const double value = strtod(text, &end);
  PetscCheck(!*end && value >= 1 && value <= (double)most && value == floor(value), comm, PETSC_ERR_USER_INPUT,
             "%s needs a whole number from 1 to %lld, not '%s'", option, (long long)most, text);
  *count = (int64_t)value;
  PetscFunctionReturn(0);
}

static PetscErrorCode GetCount(MPI_Comm comm, const char *option, int64_t most, int64_t *count)
{
  char      text[64];
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, text, sizeof text, &given));
  if (given) PetscCall(ParseCount(comm, option, text, most, count));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetText(MPI_Comm comm, const char *option, char *text, size_t room)
{
  char      value[PETSC_MAX_PATH_LEN];
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, value, sizeof value, &given));
  PetscCheck(!given || value[0], comm, PETSC_ERR_USER_INPUT, "%s needs a value", option);
  if (given) PetscCall(PetscStrncpy(text, value, room));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetColumns(MPI_Comm comm, int columns[MOST_COLUMN_COUNTS])
{
  const char *option    = "-bench_columns";
  char        text[256] = "", *rest = NULL;
  int         count = 0;

  PetscFunctionBeginUser;
  PetscCall(GetText(comm, option, text, sizeof text));
  if (!text[0]) PetscFunctionReturn(0);
  PetscCall(PetscArrayzero(columns, MOST_COLUMN_COUNTS));
  for (const char *word = strtok_r(text, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
    int64_t value = 0;

    PetscCall(ParseCount(comm, option, word, UINT16_MAX, &value));
    PetscCheck(count < MOST_COLUMN_COUNTS - 1 && (!count || value > columns[count - 1]), comm, PETSC_ERR_USER_INPUT,
               "%s needs fewer than %d numbers, in ascending order", option, MOST_COLUMN_COUNTS);
    columns[count++] = (int)value;
  }
  PetscCheck(count, comm, PETSC_ERR_USER_INPUT, "%s needs a list of numbers", option);
  PetscFunctionReturn(0);
}

static PetscErrorCode GetMatrixOptions(MPI_Comm comm, Settings *settings)
{
  const char *family_names[FAMILY_CHOICES] = {[FAMILY_REAL] = "real", [FAMILY_REPEATED] = "repeated", [FAMILY_EX56] = ex56_family.name};
  struct stat folder;

  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++) family_names[i] = families[i].name;
  PetscCall(GetSet(comm, "-bench_suites", suite_names, SUITE_COUNT, &settings->suites));
  PetscCall(GetSet(comm, "-bench_families", family_names, FAMILY_CHOICES, &settings->families));
  PetscCall(GetText(comm, "-bench_real", settings->real_pattern, sizeof settings->real_pattern));
  PetscCall(GetText(comm, "-bench_matrices", settings->folder, sizeof settings->folder));
  PetscCheck(!settings->folder[0] || (!stat(settings->folder, &folder) && S_ISDIR(folder.st_mode)), comm, PETSC_ERR_USER_INPUT,
             "-bench_matrices: %s is not a folder", settings->folder);
  PetscCall(GetCount(comm, "-bench_solver_nonzeros", INT32_MAX, &settings->solver_nonzeros));
  PetscCall(GetCount(comm, "-bench_lu_rows", INT32_MAX, &settings->lu_rows));
  settings->partial = (settings->families | BIT(FAMILY_EX56)) != defaults.families || !settings->folder[0] ||
                      strcmp(settings->real_pattern, defaults.real_pattern) != 0;
  for (int device = 0; device < DEVICE_COUNT; device++) {
    PetscCall(GetCount(comm, "-bench_nonzeros", INT32_MAX, &settings->nonzeros[device]));
    /* Matrices that are asked to be small are so in every suite. */
    settings->spmm_nonzeros[device]   = PetscMin(settings->spmm_nonzeros[device], settings->nonzeros[device]);
    settings->spgemm_nonzeros[device] = PetscMin(settings->spgemm_nonzeros[device], settings->nonzeros[device]);
    settings->ksp_nonzeros[device]    = PetscMin(settings->ksp_nonzeros[device], settings->nonzeros[device]);
    PetscCall(GetCount(comm, "-bench_ksp_nonzeros", INT32_MAX, &settings->ksp_nonzeros[device]));
    PetscCall(GetCount(comm, "-bench_spmm_nonzeros", INT32_MAX, &settings->spmm_nonzeros[device]));
    PetscCall(GetCount(comm, "-bench_dense_bytes", (int64_t)1 << 40, &settings->dense_bytes[device]));
    PetscCall(GetCount(comm, "-bench_spgemm_nonzeros", INT32_MAX, &settings->spgemm_nonzeros[device]));
  }
  PetscCall(GetColumns(comm, settings->columns));
  PetscCall(GetText(comm, "-bench_ex56_times", settings->ex56_times, sizeof settings->ex56_times));
  PetscFunctionReturn(0);
}

PetscErrorCode SettingsFromOptions(MPI_Comm comm, bool with_suites, Settings *settings)
{
  PetscBool devices_given, rounds_given;

  PetscFunctionBeginUser;
  *settings = defaults;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bench_devices", &devices_given));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bench_rounds", &rounds_given));
  settings->devices_given = devices_given;
  settings->rounds_given  = rounds_given;
  PetscCall(GetSet(comm, "-bench_devices", device_names, DEVICE_COUNT, &settings->devices));
  PetscCall(GetSet(comm, "-bench_layouts", layout_names, LAYOUT_GPU, &settings->layouts));
  PetscCall(GetSet(comm, "-bench_peers", peer_names, PEER_ESSLA, &settings->peers));
  PetscCall(GetCount(comm, "-bench_rounds", MOST_ROUNDS, &settings->rounds));
  PetscCall(GetCount(comm, "-bench_seed", INT32_MAX, &settings->seed));
  PetscCall(GetText(comm, "-bench_json", settings->json, sizeof settings->json));
  for (int device = 0; device < DEVICE_COUNT; device++)
    PetscCall(GetCount(comm, "-bench_repeat_nonzeros", INT32_MAX, &settings->repeat_nonzeros[device]));
  if (with_suites) PetscCall(GetMatrixOptions(comm, settings));
  PetscFunctionReturn(0);
}

bool SettingsUndersized(const Settings *settings, EsslaDevice device, unsigned operations)
{
  if (operations & DENSE_PRODUCTS)
    return settings->spmm_nonzeros[device] < defaults.spmm_nonzeros[device] || settings->dense_bytes[device] < defaults.dense_bytes[device];
  if (operations & SPARSE_PRODUCTS) return settings->spgemm_nonzeros[device] < defaults.spgemm_nonzeros[device];
  if (operations & SOLVES) return settings->ksp_nonzeros[device] < defaults.ksp_nonzeros[device];
  if (operations == BIT(OPERATION_LU)) return settings->lu_rows < defaults.lu_rows;
  if (operations == BIT(OPERATION_EX56)) return false;
  return settings->nonzeros[device] < defaults.nonzeros[device] || settings->repeat_nonzeros[device] < defaults.repeat_nonzeros[device];
}

bool SettingsHaveDefaultColumns(const Settings *settings)
{
  return !memcmp(settings->columns, defaults.columns, sizeof defaults.columns);
}
