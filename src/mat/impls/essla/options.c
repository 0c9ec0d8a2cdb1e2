/* A matrix's settings in the options database. */
#include "esslaimpl.h"
#include "core/names.h"

typedef struct {
  const char        *name, *help, *function;
  const char *const *choices; /* NULL for a number */
} Option;

static const char *const accumulator_names[] = {"auto", "merge", "hash", "dense", NULL};

static const Option device_option = {"-mat_essla_device", "Where the products run", "MatESSLASetDevice", essla_device_names};

enum { PLAIN_SETTINGS = SETTING_SPAMM_GOAL };

static const Option options[PLAIN_SETTINGS] = {
    [SETTING_PACK]              = {"-mat_essla_pack", "When to make the packed copy", "MatESSLASetPack", essla_pack_names},
    [SETTING_ISA]               = {"-mat_essla_isa", "The CPU's instruction set", "MatESSLASetISA", essla_isa_names},
    [SETTING_KERNEL]            = {"-mat_essla_kernel", "The form to force on the tiles", "MatESSLASetKernel", essla_kernel_names},
    [SETTING_THREADS]           = {"-mat_essla_threads", "The most CPU threads to use; 0 shares the node", "MatESSLASetThreads", NULL},
    [SETTING_REORDER]           = {"-mat_essla_reorder", "Whether dense products take similar rows together", "MatESSLASetReorder",
                                   essla_reorder_names},
    [SETTING_EXPECTED_PRODUCTS] = {"-mat_essla_expected_products", "The dense products that a pattern will serve",
                                   "MatESSLASetExpectedProducts", NULL},
    [SETTING_PANEL_ROWS]        = {"-mat_essla_panel_rows", "The rows that share a piece of a dense operand", "MatESSLASetPanelRows", NULL},
    [SETTING_PASS_COLUMNS]      = {"-mat_essla_pass_columns", "The columns of a dense operand in one pass", "MatESSLASetPassColumns", NULL},
    [SETTING_ACCUMULATOR]       = {"-mat_essla_accumulator", "How the CPU adds up a sparse product's rows", "MatESSLASetAccumulator",
                                   accumulator_names},
    [SETTING_WORKSPACE_LIMIT]   = {"-mat_essla_workspace_limit", "The most bytes of workspace for a sparse product",
                                   "MatESSLASetWorkspaceLimit", NULL},
    [SETTING_PRECISION]         = {"-mat_essla_precision", "How products round the values", "MatESSLASetPrecision", essla_precision_names},
    [SETTING_TOLERANCE]         = {"-mat_essla_tolerance", "The error that adaptive precision allows", "MatESSLASetTolerance", NULL},
    [SETTING_PRODUCT_FORMAT]    = {"-mat_essla_product_format", "The storage of a sparse product's factors on the CPU",
                                   "MatESSLASetProductFormat", essla_format_names}};

static PetscInt CountChoices(const Option *option)
{
  PetscInt count = 0;

  while (option->choices[count]) count++;
  return count;
}

/* Bytes outgrow PetscInt, so they are read as a real number, which also allows 2e9. */
static PetscBool IsBytes(const Option *option)
{
  return (PetscBool)(option == &options[SETTING_WORKSPACE_LIMIT]);
}

static PetscBool IsReal(const Option *option)
{
  return (PetscBool)(IsBytes(option) || option == &options[SETTING_TOLERANCE]);
}

static PetscErrorCode FromReal(const Option *option, PetscReal real, PetscInt64 *value)
{
  PetscFunctionBegin;
  PetscCheck(!IsBytes(option) || (real == PetscFloorReal(real) && PetscAbsReal(real) < (PetscReal)INT64_MAX), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "%s takes a whole number of bytes, not %g", option->name, (double)real);
  *value = IsBytes(option) ? (PetscInt64)real : MatESSLAToleranceSetting(real);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the value alone if the option is absent. */
static PetscErrorCode ReadOption(PetscOptions database, const char prefix[], const Option *option, PetscInt64 *value)
{
  PetscInt  number = 0;
  PetscReal real   = 0;
  PetscBool given;

  PetscFunctionBegin;
  if (IsReal(option)) PetscCall(PetscOptionsGetReal(database, prefix, option->name, &real, &given));
  else if (!option->choices) PetscCall(PetscOptionsGetInt(database, prefix, option->name, &number, &given));
  else PetscCall(PetscOptionsGetEList(database, prefix, option->name, option->choices, CountChoices(option), &number, &given));
  if (given && IsReal(option)) PetscCall(FromReal(option, real, value));
  else if (given) *value = number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same within MatSetFromOptions(), where -help lists it. */
static PetscErrorCode OfferOption(OptionItems PetscOptionsObject, const Option *option, PetscInt64 *value)
{
  PetscInt  number = (PetscInt)*value;
  PetscReal real   = IsBytes(option) ? (PetscReal)*value : (MatESSLAReal){.setting = *value}.real;
  PetscBool given;

  PetscFunctionBegin;
  if (IsReal(option)) PetscCall(PetscOptionsReal(option->name, option->help, option->function, real, &real, &given));
  else if (!option->choices) PetscCall(PetscOptionsInt(option->name, option->help, option->function, number, &number, &given));
  else
    PetscCall(PetscOptionsEList(option->name, option->help, option->function, option->choices, CountChoices(option),
                                option->choices[number], &number, &given));
  if (given && IsReal(option)) PetscCall(FromReal(option, real, value));
  else if (given) *value = number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unprefixed options are every matrix's defaults, since nobody calls MatSetFromOptions() on converted and derived ones. */
PetscErrorCode MatESSLAReadSettings(Mat A, PetscInt64 settings[])
{
  PetscObject object = (PetscObject)A;

  PetscFunctionBegin;
  settings[SETTING_TOLERANCE] = MatESSLAToleranceSetting(PETSC_DEFAULT);
  for (int k = 0; k < PLAIN_SETTINGS; k++) {
    PetscCall(ReadOption(object->options, NULL, &options[k], &settings[k]));
    if (object->prefix) PetscCall(ReadOption(object->options, object->prefix, &options[k], &settings[k]));
  }
  PetscCall(MatESSLAReadGoal(object->options, NULL, settings));
  if (object->prefix) PetscCall(MatESSLAReadGoal(object->options, object->prefix, settings));
  PetscCall(MatESSLACheckSettings(settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAReadDevice(PetscOptions database, const char prefix[], EsslaDevice *device)
{
  PetscInt64 value = *device;

  PetscFunctionBegin;
  PetscCall(ReadOption(database, prefix, &device_option, &value));
  *device = (EsslaDevice)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the package's own block of options. -help lists the options of Mat only once, often before any matrix is ESSLA. */
PetscErrorCode MatESSLAOfferDefaults(OptionItems PetscOptionsObject)
{
  PetscInt64 device = ESSLA_DEVICE_CPU, settings[SETTINGS] = {[SETTING_TOLERANCE] = MatESSLAToleranceSetting(PETSC_DEFAULT)};

  PetscFunctionBegin;
  PetscCall(OfferOption(PetscOptionsObject, &device_option, &device));
  for (int k = 0; k < PLAIN_SETTINGS; k++) PetscCall(OfferOption(PetscOptionsObject, &options[k], &settings[k]));
  PetscCall(MatESSLAOfferGoal(PetscOptionsObject, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetFromOptions_ESSLA(Mat A, OptionItems PetscOptionsObject)
{
  MatESSLAParent *parent;
  Mat_ESSLA      *context;
  PetscInt64      settings[SETTINGS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  if (parent->ops.setfromoptions) PetscCall(parent->ops.setfromoptions(A, PetscOptionsObject));
  if (!MatIsESSLA(A) || !MatESSLACanInstall(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetContext(A, &context));
  memcpy(settings, context->settings, sizeof settings);
  PetscInt64 device = parent->device;

  PetscOptionsHeadBegin(PetscOptionsObject, "ESSLA matrix options");
  /* Takeover promises to keep the name aij, which a move to the GPU would change. */
  if (MatESSLAIsNamed(A) || parent->device == ESSLA_DEVICE_CUDA) PetscCall(OfferOption(PetscOptionsObject, &device_option, &device));
  for (int k = 0; k < PLAIN_SETTINGS; k++) PetscCall(OfferOption(PetscOptionsObject, &options[k], &settings[k]));
  PetscCall(MatESSLAOfferGoal(PetscOptionsObject, settings));
  PetscOptionsHeadEnd();

  for (int k = 0; k < SETTINGS; k++) PetscCall(MatESSLASet(A, (MatESSLASetting)k, settings[k]));
  PetscCall(MatESSLASetDevice(A, (EsslaDevice)device));
  PetscFunctionReturn(PETSC_SUCCESS);
}
