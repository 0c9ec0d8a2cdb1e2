/* A matrix's settings in the options database. */
#include "esslaimpl.h"
#include "core/names.h"

typedef struct {
  const char        *name, *help, *function;
  const char *const *choices; /* NULL for a number */
} Option;

static const Option device_option = {"-mat_essla_device", "Where the products run", "MatESSLASetDevice", essla_device_names};

static const Option options[SETTINGS] = {
    [SETTING_PACK]    = {"-mat_essla_pack", "When to make the packed copy", "MatESSLASetPack", essla_pack_names},
    [SETTING_ISA]     = {"-mat_essla_isa", "The CPU's instruction set", "MatESSLASetISA", essla_isa_names},
    [SETTING_KERNEL]  = {"-mat_essla_kernel", "The form to force on the tiles", "MatESSLASetKernel", essla_kernel_names},
    [SETTING_THREADS] = {"-mat_essla_threads", "The most CPU threads to use; 0 shares the node", "MatESSLASetThreads", NULL}};

static PetscInt CountChoices(const Option *option)
{
  PetscInt count = 0;

  while (option->choices[count]) count++;
  return count;
}

/* Leaves the value alone if the option is absent. */
static PetscErrorCode ReadOption(PetscOptions database, const char prefix[], const Option *option, PetscInt *value)
{
  PetscFunctionBegin;
  if (option->choices) PetscCall(PetscOptionsGetEList(database, prefix, option->name, option->choices, CountChoices(option), value, NULL));
  else PetscCall(PetscOptionsGetInt(database, prefix, option->name, value, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same within MatSetFromOptions(), where -help lists it. */
static PetscErrorCode OfferOption(OptionItems PetscOptionsObject, const Option *option, PetscInt *value)
{
  PetscFunctionBegin;
  if (!option->choices) PetscCall(PetscOptionsInt(option->name, option->help, option->function, *value, value, NULL));
  else
    PetscCall(PetscOptionsEList(option->name, option->help, option->function, option->choices, CountChoices(option),
                                option->choices[*value], value, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unprefixed options are every matrix's defaults, since nobody calls MatSetFromOptions() on converted and derived ones. */
PetscErrorCode MatESSLAReadSettings(Mat A, PetscInt settings[])
{
  PetscObject object = (PetscObject)A;

  PetscFunctionBegin;
  for (int k = 0; k < SETTINGS; k++) {
    PetscCall(ReadOption(object->options, NULL, &options[k], &settings[k]));
    if (object->prefix) PetscCall(ReadOption(object->options, object->prefix, &options[k], &settings[k]));
  }
  PetscCall(MatESSLACheckSettings(settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAReadDevice(PetscOptions database, const char prefix[], EsslaDevice *device)
{
  PetscInt value = (PetscInt)*device;

  PetscFunctionBegin;
  PetscCall(ReadOption(database, prefix, &device_option, &value));
  *device = (EsslaDevice)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the package's own block of options. -help lists the options of Mat only once, often before any matrix is ESSLA. */
PetscErrorCode MatESSLAOfferDefaults(OptionItems PetscOptionsObject)
{
  PetscInt device = ESSLA_DEVICE_CPU, settings[SETTINGS] = {0};

  PetscFunctionBegin;
  PetscCall(OfferOption(PetscOptionsObject, &device_option, &device));
  for (int k = 0; k < SETTINGS; k++) PetscCall(OfferOption(PetscOptionsObject, &options[k], &settings[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetFromOptions_ESSLA(Mat A, OptionItems PetscOptionsObject)
{
  MatESSLAParent *parent;
  Mat_ESSLA      *context;
  PetscInt        settings[SETTINGS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  if (parent->ops.setfromoptions) PetscCall(parent->ops.setfromoptions(A, PetscOptionsObject));
  if (!MatIsESSLA(A) || !MatESSLACanInstall(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetContext(A, &context));
  memcpy(settings, context->settings, sizeof settings);
  PetscInt device = (PetscInt)parent->device;

  PetscOptionsHeadBegin(PetscOptionsObject, "ESSLA matrix options");
  /* Takeover promises to keep the name aij, which a move to the GPU would change. */
  if (MatESSLAIsNamed(A) || parent->device == ESSLA_DEVICE_CUDA) PetscCall(OfferOption(PetscOptionsObject, &device_option, &device));
  for (int k = 0; k < SETTINGS; k++) PetscCall(OfferOption(PetscOptionsObject, &options[k], &settings[k]));
  PetscOptionsHeadEnd();

  for (int k = 0; k < SETTINGS; k++) PetscCall(MatESSLASet(A, (MatESSLASetting)k, settings[k]));
  PetscCall(MatESSLASetDevice(A, (EsslaDevice)device));
  PetscFunctionReturn(PETSC_SUCCESS);
}
