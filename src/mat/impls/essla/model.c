/* The performance model as PETSc sees it. A parallel product takes as long as its slowest rank, with that rank's messages. */
#include "core/model/cost.h"
#include "spmm/spmm.h"

static PetscErrorCode LoadOwnProfile(const char path[])
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_profile_load(path));
  PetscCall(PetscStrncpy(essla_package.profile, path ? path : "", sizeof essla_package.profile));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode PetscESSLALoadProfile(const char path[])
{
  return MatESSLAAgree(PETSC_COMM_WORLD, LoadOwnProfile(path));
}

/*@C
  PetscESSLASetProfile - Gives the performance model this machine's constants

  Collective on `PETSC_COMM_WORLD`

  Input Parameter:
. path - a file from `essla calibrate`, which every process reads, or `NULL` for the built-in constants

  Options Database Key:
. -essla_profile file - load it from the start

  Level: intermediate

  Note:
  A damaged file, or one from another kind of machine, is an error.

.seealso: `MATESSLA`, `PetscESSLAGetProfile()`, `MatESSLAForecast()`
@*/
PetscErrorCode PetscESSLASetProfile(const char path[])
{
  PetscFunctionBegin;
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscESSLALoadProfile(path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PetscESSLAGetProfile - Tells where the performance model's constants came from

  Not Collective

  Output Parameter:
. path - the file's name, or `NULL` for the built-in constants

  Level: intermediate

.seealso: `MATESSLA`, `PetscESSLASetProfile()`
@*/
PetscErrorCode PetscESSLAGetProfile(const char *path[])
{
  PetscFunctionBegin;
  MatESSLACheckOutput(path);
  *path = *essla_package.profile ? essla_package.profile : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first part names the candidates and the choice. */
void MatESSLAAddForecast(EsslaForecast *sum, const EsslaForecast *part)
{
  if (sum->count == 0) {
    *sum = *part;
    return;
  }
  for (int k = 0; k < sum->count; k++) {
    sum->candidates[k].seconds += part->candidates[k].seconds;
    sum->candidates[k].preparation_seconds += part->candidates[k].preparation_seconds;
  }
}

double MatESSLALinkSeconds(EsslaDevice device, double messages, double bytes)
{
  return 1e-9 * (messages * essla_rates(device)[PER_LINK_MESSAGE] + bytes * essla_rates(device)[PER_LINK_BYTE]);
}

/* Collective. If the ranks choose differently, the choice is the mixture. */
PetscErrorCode MatESSLAReduceForecast(MPI_Comm comm, MPI_Op applies, EsslaForecast *forecast)
{
  int chosen[2] = {forecast->chosen, -forecast->chosen};

  PetscFunctionBegin;
  for (EsslaCandidate *candidate = forecast->candidates; candidate < forecast->candidates + forecast->count; candidate++) {
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &candidate->applies, 1, MPI_INT, applies, comm));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &candidate->seconds, 1, MPI_DOUBLE, MPI_MAX, comm));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &candidate->preparation_seconds, 1, MPI_DOUBLE, MPI_MAX, comm));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, chosen, 2, MPI_INT, MPI_MAX, comm));
  forecast->chosen = chosen[0] == -chosen[1] ? chosen[0] : forecast->count - 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A message comes from each rank that owns a ghost. */
static PetscErrorCode AddHalo(Mat A, PetscInt columns, EsslaForecast *forecast)
{
  const PetscInt *ghosts;
  PetscInt        messages = 0;
  Mat             outer;

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, &outer, &ghosts));
  for (PetscInt k = 0, owner = 0; k < outer->cmap->n; k++) {
    messages += k == 0 || ghosts[k] >= A->cmap->range[owner + 1];
    while (ghosts[k] >= A->cmap->range[owner + 1]) owner++;
  }
  const double seconds = MatESSLALinkSeconds(MatESSLACurrentDevice(A), messages, (double)sizeof(PetscScalar) * outer->cmap->n * columns);
  for (int k = 0; k < forecast->count; k++) forecast->candidates[k].seconds += seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForecastRank(Mat A, EsslaOperation operation, PetscInt columns, EsslaForecast *forecast)
{
  PetscScalar   unread;
  EsslaMatrix  *cores[2];
  EsslaForecast part;
  Mat           blocks[2];

  PetscFunctionBegin;
  PetscCheck(columns > 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "A product cannot have %" PetscInt_FMT " columns", columns);
  PetscCall(MatESSLAGetCores(A, cores));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  *forecast = (EsslaForecast){0};
  for (int k = 0; k < 2 && cores[k]; k++) {
    const EsslaDense rows   = ColumnMajor(&unread, A->rmap->n, columns, PetscMax(A->rmap->n, 1));
    const PetscInt   width  = blocks[k]->cmap->n;
    const EsslaDense other  = k ? RowMajor(&unread, width, columns) : ColumnMajor(&unread, width, columns, PetscMax(width, 1));
    const bool       normal = operation == ESSLA_NORMAL;

    PetscCallESSLA(essla_matrix_forecast_dense(cores[k], operation, normal ? &other : &rows, normal ? &rows : &other, &part));
    MatESSLAAddForecast(forecast, &part);
  }
  if (blocks[1]) PetscCall(AddHalo(A, columns, forecast));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAForecast - Predicts the time of a product with a vector or a dense matrix, for each form that ESSLA could give the tiles

  Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix
. operation - `ESSLA_NORMAL` or `ESSLA_TRANSPOSE`
- columns   - 1 for `MatMult()`, or those of the dense matrix in `MatMatMult()`

  Output Parameter:
. forecast - the candidates and the choice, the same on every process; see essla_model.h

  Level: intermediate

  Note:
  It packs each candidate for a moment, and leaves the matrix as it is.

.seealso: `MATESSLA`, `MatESSLAForecastProduct()`, `MatESSLASetKernel()`, `PetscESSLASetProfile()`
@*/
PetscErrorCode MatESSLAForecast(Mat A, EsslaOperation operation, PetscInt columns, EsslaForecast *forecast)
{
  PetscFunctionBegin;
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix is NULL");
  MatESSLACheckOutput(forecast);
  PetscCall(MatESSLAAgree(PetscObjectComm((PetscObject)A), ForecastRank(A, operation, columns, forecast)));
  PetscCall(MatESSLAReduceForecast(PetscObjectComm((PetscObject)A), MPI_LOR, forecast));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLADraw - Draws the matrix as SVG, coloured by how a packed copy holds its entries

  Not Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix; of a parallel one, this process's diagonal block is drawn
. colouring - `ESSLA_COLOUR_BY_FORM` or `ESSLA_COLOUR_BY_PRECISION`
. title     - text for the top of the picture
- output    - an open file

  Level: intermediate

.seealso: `MATESSLA`, `MatView()`
@*/
PetscErrorCode MatESSLADraw(Mat A, EsslaColouring colouring, const char title[], FILE *output)
{
  EsslaMatrix *cores[2];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetCores(A, cores));
  PetscCallESSLA(essla_matrix_draw(cores[0], colouring, title, output));
  PetscFunctionReturn(PETSC_SUCCESS);
}
