/* C = A B by SpAMM, as a function and as a MatProduct. The workspace and the report stay with C. */
#include "../spgemm/spgemm.h"
#include "spamm.h"

static const char work_name[] = "ESSLA SpAMM";

typedef struct {
  EsslaSpamm      *spamm;
  EsslaSpammReport report;
  PetscBool        has_report;
} Work;

static PetscErrorCode DestroyWork(void *argument)
{
  Work *work = ContainerPointer(argument);

  PetscFunctionBegin;
  essla_spamm_destroy(work->spamm);
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindWork(Mat C, Work **work)
{
  return MatESSLAFindAttached(C, work_name, (void **)work);
}

static PetscErrorCode GetWork(Mat A, Mat B, Mat C, Work **work)
{
  const EsslaDevice device             = PetscMax(SpammDeviceOf(A), SpammDeviceOf(B));
  PetscInt64        settings[SETTINGS] = {0};

  PetscFunctionBegin;
  PetscCall(FindWork(C, work));
  if (!*work || !(*work)->spamm || spamm_device((*work)->spamm) != device) {
    PetscCall(PetscNew(work));
    PetscCall(MatESSLAAttach(C, work_name, *work, DestroyWork));
    PetscCallESSLA(essla_spamm_create(device, ESSLA_SCALAR_FLOAT64, &(*work)->spamm));
  }
  (*work)->has_report = PETSC_FALSE;
  if (MatIsESSLA(A) || MatIsESSLA(B)) PetscCall(MatESSLAGetProductSettings(MATPRODUCT_AB, (Mat[]){A, B, NULL}, settings));
  else PetscCall(MatESSLAReadSettings(A, settings));
  PetscCallESSLA(essla_spamm_set_threads((*work)->spamm, PetscESSLAThreads((PetscInt)settings[SETTING_THREADS])));
  PetscCallESSLA(essla_spamm_set_isa((*work)->spamm, (EsslaIsa)settings[SETTING_ISA]));
  PetscCallESSLA(essla_spamm_set_stream((*work)->spamm, device == ESSLA_DEVICE_CUDA ? DeviceStream() : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOperands(EsslaSpamm *spamm, Mat A, Mat B, EsslaTiled *tiled[3])
{
  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) PetscCallESSLA(essla_tiled_create(spamm, &tiled[k]));
  PetscCall((MatESSLAIsDense(A) ? TiledFromDense : TiledFromSparse)(A, 0, tiled[0]));
  if (A != B || A->rmap->size > 1)
    PetscCall((MatESSLAIsDense(B) ? TiledFromDense : TiledFromSparse)(B, B->rmap->rstart % PATCH_EDGE, tiled[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyInTiles(Mat A, Mat B, Goal goal, Mat C, Work *work, EsslaTiled *tiled[3])
{
  MPI_Comm comm = PetscObjectComm((PetscObject)C);

  PetscFunctionBegin;
  PetscCall(MatESSLAAgree(comm, ReadOperands(work->spamm, A, B, tiled)));
  if (A->rmap->size > 1) PetscCall(SpammMultiplyParallel(A, B, tiled[0], tiled[1], goal, tiled[2], &work->report));
  else PetscCallESSLA(essla_tiled_multiply(tiled[0], tiled[A != B], goal.kind, goal.value, tiled[2], &work->report));
  PetscCall(MatESSLAIsDense(C) ? MatESSLAAgree(comm, TiledToDense(tiled[2], C)) : TiledToSparse(tiled[2], C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* C may be NULL. */
static PetscErrorCode CheckSizes(Mat A, Mat B, Mat C)
{
  PetscFunctionBegin;
  PetscCheck(A->cmap->N == B->rmap->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "%" PetscInt_FMT " columns of A meet %" PetscInt_FMT " rows of B", A->cmap->N, B->rmap->N);
  if (!C) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(C != A && C != B, PETSC_COMM_SELF, PETSC_ERR_ARG_IDN, "The result cannot be an operand");
  PetscCheck(C->rmap->n == A->rmap->n && C->cmap->N == B->cmap->N && MatESSLAIsDense(C) == (MatESSLAIsDense(A) || MatESSLAIsDense(B)),
             PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A result that is used again needs A's rows and B's columns, and is dense if and only if an operand is");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, Mat B, Goal goal, Mat C)
{
  EsslaTiled *tiled[3] = {NULL};
  Work       *work     = NULL;

  PetscFunctionBegin;
  PetscCall(MatESSLAAgree(PetscObjectComm((PetscObject)C), GetWork(A, B, C, &work)));
  const bool           in_place = A->rmap->size == 1 && MatESSLAIsDense(A) && MatESSLAIsDense(B);
  const PetscErrorCode error =
      in_place ? SpammMultiplyDense(work->spamm, A, B, goal, C, &work->report) : MultiplyInTiles(A, B, goal, C, work, tiled);
  for (int k = 0; k < 3; k++) essla_tiled_destroy(tiled[k]);
  PetscCall(error);
  MatESSLAForgetSymmetry(C);
  if (!C->structural_symmetry_eternal) C->structurally_symmetric = PETSC_BOOL3_UNKNOWN;
  work->has_report = PETSC_TRUE;
  essla_package.tally[TALLY_SPAMM]++;
  essla_package.tally[TALLY_SPAMM_CUDA] += spamm_device(work->spamm) == ESSLA_DEVICE_CUDA;
  PetscCall(PetscLogFlops(2.0 * TILE_EDGE * TILE_VALUES * (double)work->report.tile_products / A->rmap->size));
  if (essla_package.verify) PetscCall(SpammVerify(A, B, C, work->report.bound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_SpAMM(Mat C)
{
  const Mat_Product *product            = C->product;
  PetscInt64         settings[SETTINGS] = {0};
  Mat                turned             = NULL;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetProductSettings(product->type, (Mat[]){product->A, product->B, NULL}, settings));
  if (product->type != MATPRODUCT_AB)
    PetscCall(MatTranspose(product->type == MATPRODUCT_AtB ? product->A : product->B, MAT_INITIAL_MATRIX, &turned));
  const Goal     goal = {(EsslaGoal)settings[SETTING_SPAMM_GOAL], (MatESSLAReal){.setting = settings[SETTING_SPAMM_VALUE]}.real};
  Mat            A = product->type == MATPRODUCT_AtB ? turned : product->A, B = product->type == MATPRODUCT_ABt ? turned : product->B;
  PetscErrorCode error = MatESSLAAgree(PetscObjectComm((PetscObject)C), CheckSizes(A, B, C));
  if (!error) error = Multiply(A, B, goal, C);
  PetscCall(MatDestroy(&turned));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductView_SpAMM(Mat C, PetscViewer viewer)
{
  PetscBool ascii;
  Work     *work;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(FindWork(C, &work));
  if (!ascii || !work || !work->has_report) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "ESSLA SpAMM: threshold %g, %.2f%% of the tile products skipped, error at most %g\n",
                                   work->report.threshold, 100 * work->report.skipped, work->report.bound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of A B, A' B or A B'. */
PetscErrorCode MatProductSymbolic_SpAMM(Mat C)
{
  PetscFunctionBegin;
  PetscCall(SpammSetUpSparse(C->product->type, C->product->A, C->product->B, C));
  C->product->view        = MatProductView_SpAMM;
  C->ops->productsymbolic = MatProductSymbolic_SpAMM; /* setting the type cleared it */
  C->ops->productnumeric  = MatProductNumeric_SpAMM;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOperands(Mat A, Mat B, Goal goal, Mat C)
{
  PetscFunctionBegin;
  for (const Mat *matrix = (Mat[]){A, B, C, NULL}; *matrix; matrix++) {
    PetscCheck(MatESSLAIsDense(*matrix) || MatESSLACanInstall(*matrix), PETSC_COMM_SELF, PETSC_ERR_SUP,
               "SpAMM takes dense, AIJ and ESSLA matrices, not %s",
               ((PetscObject)*matrix)->type_name ? ((PetscObject)*matrix)->type_name : "ones without a type");
    PetscCheck((*matrix)->assembled && !(*matrix)->factortype, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "Not for an unassembled or factored matrix");
    PetscCheck((*matrix)->rmap->size == A->rmap->size, PETSC_COMM_SELF, PETSC_ERR_ARG_NOTSAMECOMM, "The matrices are on %d ranks and on %d",
               A->rmap->size, (*matrix)->rmap->size);
  }
  PetscCallESSLA(essla_check_goal(goal));
  PetscFunctionReturn(CheckSizes(A, B, C));
}

/*@C
  MatESSLASpAMM - Forms C = A B approximately, by skipping the products of tiles whose norms are small

  Collective

  Input Parameters:
+ A     - a dense, AIJ or ESSLA matrix
. B     - another
. goal  - `ESSLA_GOAL_THRESHOLD`, `ESSLA_GOAL_SHARE`, `ESSLA_GOAL_ERROR` or `ESSLA_GOAL_RELATIVE_ERROR`
. value - the threshold, the share of tile products to keep, or the tolerance
- reuse - `MAT_INITIAL_MATRIX` or `MAT_REUSE_MATRIX`

  Output Parameters:
+ C      - the result, which is dense if an operand is
- report - the bound on its error and the work skipped, or `NULL`

  Level: intermediate

  Note:
  It runs on the GPU if an operand is there. C keeps the workspace.

.seealso: `MATESSLA`, `MatESSLASetSpAMMGoal()`, `MatESSLAGetSpAMMReport()`
@*/
PetscErrorCode MatESSLASpAMM(Mat A, Mat B, EsslaGoal goal, PetscReal value, MatReuse reuse, Mat *C, EsslaSpammReport *report)
{
  const Goal wanted = {goal, value};
  Mat        result = NULL;

  PetscFunctionBegin;
  PetscCheck(A && B, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix %s is NULL", A ? "B" : "A");
  MatESSLACheckOutput(C);
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PetscCheck(reuse == MAT_INITIAL_MATRIX || (reuse == MAT_REUSE_MATRIX && *C), comm, PETSC_ERR_SUP,
             "Give MAT_INITIAL_MATRIX, or MAT_REUSE_MATRIX and an earlier result");
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(MatESSLAAgree(comm, CheckOperands(A, B, wanted, reuse == MAT_REUSE_MATRIX ? *C : NULL)));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(Multiply(A, B, wanted, *C));
  else {
    PetscCall(MatCreate(comm, &result));
    PetscErrorCode error =
        MatESSLAIsDense(A) || MatESSLAIsDense(B) ? SpammSetUpDense(A, B, result) : SpammSetUpSparse(MATPRODUCT_AB, A, B, result);
    if (!error) error = Multiply(A, B, wanted, result);
    if (error) PetscCall(MatDestroy(&result));
    PetscCall(error);
    *C = result;
  }
  if (report) PetscCall(MatESSLAGetSpAMMReport(*C, report));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetSpAMMReport - Gets the bound on an approximate product's error, and the work that it skipped

  Not Collective

  Input Parameter:
. C - the result of `MatESSLASpAMM()`, or of a product with the algorithm `MATPRODUCTALGORITHMSPAMM`

  Output Parameter:
. report - of the latest such product; the same on all ranks

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASpAMM()`, `MatESSLASetSpAMMGoal()`
@*/
PetscErrorCode MatESSLAGetSpAMMReport(Mat C, EsslaSpammReport *report)
{
  Work *work;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(C, MAT_CLASSID, 1);
  MatESSLACheckOutput(report);
  PetscCall(FindWork(C, &work));
  PetscCheck(work && work->has_report, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "SpAMM has not computed this matrix");
  *report = work->report;
  PetscFunctionReturn(PETSC_SUCCESS);
}
