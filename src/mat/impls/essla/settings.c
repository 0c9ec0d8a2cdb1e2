/* A matrix's settings in C. */
#include "esslaimpl.h"

/* The core is the judge of what is valid, and it should speak now rather than at some later product. */
PetscErrorCode MatESSLACheckSettings(const PetscInt64 settings[])
{
  EsslaMatrix *core;

  PetscFunctionBegin;
  PetscCheck(settings[SETTING_THREADS] >= PETSC_DECIDE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "ESSLA cannot use %" PetscInt64_FMT " threads: give a positive number, or 0 to share the node", settings[SETTING_THREADS]);
  PetscCheck(settings[SETTING_WORKSPACE_LIMIT] >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The workspace limit cannot be %" PetscInt64_FMT " bytes: give a positive number, or 0 to allow what is free",
             settings[SETTING_WORKSPACE_LIMIT]);
  PetscCheck(settings[SETTING_ACCUMULATOR] >= 0 && settings[SETTING_ACCUMULATOR] <= ESSLA_ACCUMULATOR_DENSE, PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "%" PetscInt64_FMT " is not an EsslaAccumulator", settings[SETTING_ACCUMULATOR]);
  PetscCheck(settings[SETTING_PRODUCT_FORMAT] >= 0 && settings[SETTING_PRODUCT_FORMAT] <= ESSLA_FORMAT_CSC, PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "%" PetscInt64_FMT " is not an EsslaFormat", settings[SETTING_PRODUCT_FORMAT]);
  PetscCallESSLA(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &core));
  PetscErrorCode error = MatESSLAApplySettings(settings, core);
  if (!error) error = MatESSLAApplyPrecision(settings, core);
  essla_matrix_destroy(core);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLASet(Mat A, MatESSLASetting which, PetscInt64 value)
{
  Mat_ESSLA *context;
  PetscInt64 settings[SETTINGS];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  if (!MatIsESSLA(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetContext(A, &context));
  memcpy(settings, context->settings, sizeof settings);
  settings[which] = value;
  PetscCall(MatESSLACheckSettings(settings));
  context->settings[which]  = value;
  context->settings_applied = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAGet(Mat A, MatESSLASetting which, PetscInt64 *value)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  MatESSLACheckType(A);
  PetscCall(MatESSLAGetContext(A, &context));
  *value = context->settings[which];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetDevice - Moves the matrix to the CPU or the GPU, keeping its entries

  Collective

  Input Parameters:
+ A      - the matrix; other types ignore the call
- device - `ESSLA_DEVICE_CPU` or `ESSLA_DEVICE_CUDA`

  Options Database Key:
. -mat_essla_device (cpu|cuda) - the device

  Level: beginner

  Note:
  Call it before `MatSetUp()` and preallocation, or after assembly. It changes the matrix's type name, and the type of the
  vectors that `MatCreateVecs()` makes.

.seealso: `MATESSLA`, `MatESSLAGetDevice()`, `MatBindToCPU()`
@*/
PetscErrorCode MatESSLASetDevice(Mat A, EsslaDevice device)
{
  EsslaDevice current;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscCheck(device == ESSLA_DEVICE_CPU || device == ESSLA_DEVICE_CUDA, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "%d is not an EsslaDevice", (int)device);
  if (!MatIsESSLA(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetDevice(A, &current));
  if (device != current) PetscCall(MatESSLABecome(A, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetDevice - Gets the device that the matrix lives on, which `MatBindToCPU()` does not change

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. device - the device

  Level: beginner

.seealso: `MATESSLA`, `MatESSLASetDevice()`
@*/
PetscErrorCode MatESSLAGetDevice(Mat A, EsslaDevice *device)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  MatESSLACheckOutput(device);
  MatESSLACheckType(A);
  PetscCall(MatESSLAGetParent(A, &parent));
  *device = parent->device;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetPack - Sets when the packed copy is made

  Logically Collective

  Input Parameters:
+ A    - the matrix; other types ignore the call
- pack - `ESSLA_PACK_AUTO`, `ESSLA_PACK_ALWAYS` or `ESSLA_PACK_NEVER`

  Options Database Key:
. -mat_essla_pack (auto|always|never) - when to pack

  Level: intermediate

  Note:
  `ESSLA_PACK_NEVER` reads PETSc's arrays in place, so it also sees writes that PETSc is not told of.

.seealso: `MATESSLA`, `MatESSLAGetPack()`
@*/
PetscErrorCode MatESSLASetPack(Mat A, EsslaPack pack)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_PACK, (PetscInt)pack));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetPack - Gets when the packed copy is made

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. pack - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetPack()`
@*/
PetscErrorCode MatESSLAGetPack(Mat A, EsslaPack *pack)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(pack);
  PetscCall(MatESSLAGet(A, SETTING_PACK, &value));
  *pack = (EsslaPack)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetThreads - Sets the most CPU threads that a product uses

  Logically Collective

  Input Parameters:
+ A       - the matrix; other types ignore the call
- threads - the count, or 0 or `PETSC_DECIDE` for the default

  Options Database Key:
. -mat_essla_threads n - the most threads

  Level: intermediate

  Note:
  The default is `OMP_NUM_THREADS` if that is set, and otherwise this process's share of the CPUs that it may run on.

.seealso: `MATESSLA`, `MatESSLAGetThreads()`
@*/
PetscErrorCode MatESSLASetThreads(Mat A, PetscInt threads)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_THREADS, threads));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetThreads - Gets the most CPU threads that a product uses

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. threads - the count in force, never 0

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetThreads()`
@*/
PetscErrorCode MatESSLAGetThreads(Mat A, PetscInt *threads)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(threads);
  PetscCall(MatESSLAGet(A, SETTING_THREADS, &value));
  *threads = PetscESSLAThreads((PetscInt)value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetISA - Sets the instruction set of the CPU's kernels

  Logically Collective

  Input Parameters:
+ A   - the matrix; other types ignore the call
- isa - `ESSLA_ISA_AUTO` for the widest, or one that this CPU has

  Options Database Key:
. -mat_essla_isa (auto|baseline|avx2|avx512) - the instruction set

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLAGetISA()`
@*/
PetscErrorCode MatESSLASetISA(Mat A, EsslaIsa isa)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_ISA, (PetscInt)isa));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetISA - Gets the instruction set that was asked for

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. isa - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetISA()`
@*/
PetscErrorCode MatESSLAGetISA(Mat A, EsslaIsa *isa)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(isa);
  PetscCall(MatESSLAGet(A, SETTING_ISA, &value));
  *isa = (EsslaIsa)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetKernel - Forces a form on every tile that can take it

  Logically Collective

  Input Parameters:
+ A      - the matrix; other types ignore the call
- kernel - the form, or `ESSLA_KERNEL_AUTO` to let each tile choose

  Options Database Key:
. -mat_essla_kernel (auto|diagonal|block|sliced|balanced|dense) - the form

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLAGetKernel()`
@*/
PetscErrorCode MatESSLASetKernel(Mat A, EsslaKernel kernel)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_KERNEL, (PetscInt)kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetKernel - Gets the form that is forced on the tiles

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. kernel - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetKernel()`
@*/
PetscErrorCode MatESSLAGetKernel(Mat A, EsslaKernel *kernel)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(kernel);
  PetscCall(MatESSLAGet(A, SETTING_KERNEL, &value));
  *kernel = (EsslaKernel)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}
