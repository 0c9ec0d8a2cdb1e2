/* Initialization, and the settings that hold for the whole process. */
#include "plugin.h"

static PetscErrorCode PetscESSLAFinalizePackage(void)
{
  PetscFunctionBegin;
  if (essla_package.summary) PetscCall(PetscESSLAPrintSummary());
  if (*essla_package.profile) PetscCallESSLA(essla_profile_load(NULL));
  essla_package = (PetscESSLAPackage){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PetscESSLASetFromOptions(PetscESSLAPackage *package)
{
  char      profile[PETSC_MAX_PATH_LEN] = "";
  PetscBool has_profile                 = PETSC_FALSE;

  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "ESSLA options", "Mat");
  PetscCall(PetscOptionsBool("-essla_takeover", "Give every AIJ matrix ESSLA's kernels, keeping its type name", "PetscESSLASetTakeover",
                             package->takeover, &package->takeover, NULL));
  PetscCall(PetscOptionsBool("-essla_verify", "Check every packed copy and every result against the CSR matrix", "PetscESSLASetVerify",
                             package->verify, &package->verify, NULL));
  PetscCall(PetscOptionsBool("-essla_summary", "At exit, say what ran in ESSLA's kernels and what was left to PETSc",
                             "PetscESSLASetSummary", package->summary, &package->summary, NULL));
  PetscCall(PetscOptionsString("-essla_profile", "The machine's constants, from essla calibrate", "PetscESSLASetProfile", profile, profile,
                               sizeof profile, &has_profile));
  PetscCall(MatESSLAOfferDefaults(PetscOptionsObject));
  PetscOptionsEnd();
  PetscCheck(!has_profile || *profile, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "-essla_profile needs the name of a file");
  if (has_profile) PetscCall(PetscESSLALoadProfile(profile));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLAInitializePackage - Registers ESSLA's matrix types with PETSc

  Collective on `PETSC_COMM_WORLD`

  Level: beginner

  Note:
  `PetscInitialize()` does this when the library is linked, preloaded or named by `-dll_append`, and further calls do nothing.
  A program that links the library should still call it, since a linker may drop a library that nothing refers to.

.seealso: `MATESSLA`, `PetscInitialize()`
@*/
PetscErrorCode PetscESSLAInitializePackage(void)
{
  PetscFunctionBegin;
  if (essla_package.initialized) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscESSLACheckBuild());
  PetscCheck(PETSC_COMM_WORLD != MPI_COMM_NULL, PETSC_COMM_SELF, PETSC_ERR_ORDER,
             "Call PetscInitialize() before PetscESSLAInitializePackage()");
  PetscCall(MatInitializePackage());
  PetscCall(PetscESSLASetFromOptions(&essla_package));
  PetscCall(PetscESSLAShareNode(&essla_package.thread_share));
  PetscCall(PetscLogEventRegister("MatESSLAAnalyse", MAT_CLASSID, &essla_package.analyse_event));
  PetscCall(PetscLogEventRegister("MatESSLALoad", MAT_CLASSID, &essla_package.load_event));
  PetscCall(MatESSLARegisterTypes());
  PetscCall(MatESSLARegisterSolver());
  PetscCall(KSPESSLARegister());
  PetscCall(PCESSLARegister());
  PetscCall(PetscRegisterFinalize(PetscESSLAFinalizePackage));
  essla_package.initialized = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLASetTakeover - Gives ESSLA's kernels to every `MATAIJ` and `MATAIJCUSPARSE` matrix, keeping its type name

  Logically Collective on `PETSC_COMM_WORLD`

  Input Parameter:
. takeover - `PETSC_TRUE` to turn it on

  Options Database Key:
. -essla_takeover - turn it on from the start

  Level: intermediate

  Note:
  It affects the matrices whose type is set after the call.

.seealso: `MATESSLA`, `PetscESSLAGetTakeover()`
@*/
PetscErrorCode PetscESSLASetTakeover(PetscBool takeover)
{
  PetscFunctionBegin;
  PetscCall(PetscESSLAInitializePackage());
  essla_package.takeover = takeover;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLAGetTakeover - Tells whether new AIJ matrices get ESSLA's kernels

  Not Collective

  Output Parameter:
. takeover - `PETSC_TRUE` if it is on

  Level: intermediate

.seealso: `MATESSLA`, `PetscESSLASetTakeover()`
@*/
PetscErrorCode PetscESSLAGetTakeover(PetscBool *takeover)
{
  PetscFunctionBegin;
  MatESSLACheckOutput(takeover);
  *takeover = essla_package.takeover;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLASetVerify - Checks every packed copy and every result against the live CSR matrix

  Logically Collective on `PETSC_COMM_WORLD`

  Input Parameter:
. verify - `PETSC_TRUE` to turn it on

  Options Database Key:
. -essla_verify - turn it on from the start

  Level: intermediate

  Note:
  A difference is an error. The checks take much longer than the products.

.seealso: `MATESSLA`, `PetscESSLAGetVerify()`
@*/
PetscErrorCode PetscESSLASetVerify(PetscBool verify)
{
  PetscFunctionBegin;
  PetscCall(PetscESSLAInitializePackage());
  essla_package.verify = verify;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLAGetVerify - Tells whether results are checked

  Not Collective

  Output Parameter:
. verify - `PETSC_TRUE` if it is on

  Level: intermediate

.seealso: `MATESSLA`, `PetscESSLASetVerify()`
@*/
PetscErrorCode PetscESSLAGetVerify(PetscBool *verify)
{
  PetscFunctionBegin;
  MatESSLACheckOutput(verify);
  *verify = essla_package.verify;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLASetSummary - Makes `PetscFinalize()` say what ran in ESSLA's kernels and what was left to PETSc

  Logically Collective on `PETSC_COMM_WORLD`

  Input Parameter:
. summary - `PETSC_TRUE` to turn it on

  Options Database Key:
. -essla_summary - turn it on from the start

  Level: intermediate

  Note:
  The summary goes to standard error. It counts a plain AIJ matrix's products if that matrix is made after the call.

.seealso: `MATESSLA`, `PetscESSLAGetSummary()`
@*/
PetscErrorCode PetscESSLASetSummary(PetscBool summary)
{
  PetscFunctionBegin;
  PetscCall(PetscESSLAInitializePackage());
  essla_package.summary = summary;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLAGetSummary - Tells whether `PetscFinalize()` will print the summary

  Not Collective

  Output Parameter:
. summary - `PETSC_TRUE` if it is on

  Level: intermediate

.seealso: `MATESSLA`, `PetscESSLASetSummary()`
@*/
PetscErrorCode PetscESSLAGetSummary(PetscBool *summary)
{
  PetscFunctionBegin;
  MatESSLACheckOutput(summary);
  *summary = essla_package.summary;
  PetscFunctionReturn(PETSC_SUCCESS);
}
