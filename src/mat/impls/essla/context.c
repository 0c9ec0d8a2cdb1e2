/* What ESSLA keeps with a matrix. It is made on first use, since most AIJ matrices in a process never multiply. */
#include "esslaimpl.h"

static const char CONTEXT[] = "ESSLA";

/* Drops all but the settings. */
static PetscErrorCode ResetContext(Mat_ESSLA *context)
{
  Mat_ESSLA fresh = {0};

  PetscFunctionBegin;
  essla_matrix_destroy(context->core);
  free(context->narrow_pattern);
  PetscCall(BufferFree(&context->staging));
  PetscCall(MatESSLAFreeDenseWork(&context->dense_work));
  memcpy(fresh.settings, context->settings, sizeof fresh.settings);
  *context = fresh;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyContext(void *argument)
{
  Mat_ESSLA *context = ContainerPointer(argument);

  PetscFunctionBegin;
  PetscCall(ResetContext(context));
  PetscCall(PetscFree(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL if there is none yet. A container holds it, because cuSPARSE has taken spptr. */
PetscErrorCode MatESSLAFindContext(Mat A, Mat_ESSLA **context)
{
  return MatESSLAFindAttached(A, CONTEXT, (void **)context);
}

PetscErrorCode MatESSLAGetContext(Mat A, Mat_ESSLA **context)
{
  Mat_ESSLA fresh = {0};

  PetscFunctionBegin;
  PetscCall(MatESSLAFindContext(A, context));
  if (*context) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAReadSettings(A, fresh.settings));
  PetscCall(PetscNew(context));
  **context = fresh;
  PetscCall(MatESSLAAttach(A, CONTEXT, *context, DestroyContext));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAReset(Mat A)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscCall(MatESSLAFindContext(A, &context));
  if (context) PetscCall(ResetContext(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the places where PETSc refills a matrix's values on the host, and tells neither its state nor the GPU's copy. */
PetscErrorCode MatESSLAHostValuesChanged(Mat A)
{
  PetscScalar *values;

  PetscFunctionBegin;
  if (MatESSLACanInstall(A) && !MatESSLAIsParallel(A)) {
    PetscCall(MatSeqAIJGetArrayWrite(A, &values));
    PetscCall(MatSeqAIJRestoreArrayWrite(A, &values));
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All but the precision, which only the products of a Mat itself follow. */
PetscErrorCode MatESSLAApplySettings(const PetscInt64 settings[], EsslaMatrix *core)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_set_pack(core, (EsslaPack)settings[SETTING_PACK]));
  PetscCallESSLA(essla_matrix_set_isa(core, (EsslaIsa)settings[SETTING_ISA]));
  PetscCallESSLA(essla_matrix_set_kernel(core, (EsslaKernel)settings[SETTING_KERNEL]));
  PetscCallESSLA(essla_matrix_set_threads(core, PetscESSLAThreads((PetscInt)settings[SETTING_THREADS])));
  PetscCallESSLA(essla_matrix_set_reorder(core, (EsslaReorder)settings[SETTING_REORDER]));
  PetscCallESSLA(essla_matrix_set_expected_products(core, settings[SETTING_EXPECTED_PRODUCTS]));
  PetscCallESSLA(essla_matrix_set_panel_rows(core, (int)settings[SETTING_PANEL_ROWS]));
  PetscCallESSLA(essla_matrix_set_pass_columns(core, (int)settings[SETTING_PASS_COLUMNS]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the products run now: MatBindToCPU() sends those of a GPU matrix to the host. */
EsslaDevice MatESSLACurrentDevice(PETSC_UNUSED Mat A)
{
#if defined(PETSC_HAVE_CUDA)
  if (!A->boundtocpu && strcmp(((PetscObject)A)->type_name, essla_parents[MatESSLAIsParallel(A)][ESSLA_DEVICE_CUDA].name) == 0)
    return ESSLA_DEVICE_CUDA;
#endif
  return ESSLA_DEVICE_CPU;
}

static PetscErrorCode UpdateCore(Mat_ESSLA *context, EsslaDevice device)
{
  PetscFunctionBegin;
  if (context->core && context->device != device) PetscCall(ResetContext(context));
  if (!context->core) {
    PetscCallESSLA(essla_matrix_create(device, ESSLA_INDEX_INT32, CORE_SCALAR, &context->core));
    essla_matrix_set_observer(context->core, PetscESSLAObserve);
    context->device = device;
  }
  if (!context->settings_applied) {
    PetscCall(MatESSLAApplySettings(context->settings, context->core));
    if (!PetscDefined(USE_COMPLEX)) PetscCall(MatESSLAApplyPrecision(context->settings, context->core));
    else essla_package.tally[TALLY_EXACT_INSTEAD] += context->settings[SETTING_PRECISION] != ESSLA_PRECISION_EXACT;
  }
  context->settings_applied = PETSC_TRUE;
  PetscCallESSLA(essla_matrix_set_check(context->core, essla_package.verify ? ESSLA_CHECK_RESULTS : ESSLA_CHECK_NONE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAGetArrays(Mat A, EsslaDevice device, EsslaMatrix *core, MatESSLAArrays *arrays)
{
  const PetscScalar *values;

  PetscFunctionBegin;
  *arrays = (MatESSLAArrays){.id           = ((PetscObject)A)->id,
                             .state        = ((PetscObject)A)->state,
                             .nonzerostate = A->nonzerostate,
                             .rows         = A->rmap->n,
                             .columns      = A->cmap->n};
  if (device == ESSLA_DEVICE_CUDA) PetscFunctionReturn(MatESSLAGetArrays_CUDA(A, core, arrays));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &arrays->row_start, &arrays->column, NULL, NULL));
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  arrays->values = values;
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MatESSLASamePattern(const MatESSLAArrays *a, const MatESSLAArrays *b)
{
  return (PetscBool)(a->id == b->id && a->nonzerostate == b->nonzerostate && a->rows == b->rows && a->columns == b->columns &&
                     a->row_start == b->row_start && a->column == b->column);
}

/* The context of an assembled sequential matrix, whose core then knows of every change. It runs before each product. */
PetscErrorCode MatESSLAGetCurrent(Mat A, Mat_ESSLA **context)
{
  MatESSLAArrays now;
  MatInfo        info;
  Csr            csr;

  PetscFunctionBegin;
  PetscCheck(!A->structure_only, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "A matrix with MAT_STRUCTURE_ONLY has no values to multiply");
  PetscCall(MatESSLAGetContext(A, context));
  Mat_ESSLA *essla = *context;
  PetscCall(UpdateCore(essla, MatESSLACurrentDevice(A)));
  PetscCall(MatESSLAGetArrays(A, essla->device, essla->core, &now));
  if (!MatESSLASamePattern(&now, &essla->seen)) {
    essla->seen = (MatESSLAArrays){0};
    PetscCall(MatESSLANarrowArrays(&now, &essla->narrow_pattern, &csr));
    PetscCallESSLA(essla_matrix_set_csr(essla->core, csr.rows, csr.columns, csr.row_start, csr.column, now.values));
    PetscCall(BufferFree(&essla->staging));
    PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
    essla->entries = info.nz_used;
  } else if (now.state != essla->seen.state || now.values != essla->seen.values) {
    PetscCallESSLA(essla_matrix_set_values(essla->core, now.values));
  }
  essla->seen = now;
  PetscFunctionReturn(PETSC_SUCCESS);
}
