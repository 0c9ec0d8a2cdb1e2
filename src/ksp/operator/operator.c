/* An operator's life, and the core's matrices that it makes on demand. */
#include "ghosts.h"
#include <math.h>

/* Never repeats, so a version also tells operators apart. */
static PetscInt64 NewVersion(void)
{
  static PetscInt64 latest;

  return ++latest;
}

static PetscErrorCode Reset(Operator *A)
{
  PetscFunctionBegin;
  if (!A->rows) PetscFunctionReturn(PETSC_SUCCESS);
  for (int scalar = 0; scalar < SOLVER_SCALARS; scalar++)
    for (int part = 0; part < PARTS_OF_OPERATOR; part++) essla_matrix_destroy(A->cores[scalar][part]);
  PlaceRelease(&A->place, &A->collector.value);
  PetscCall(GhostsDestroy(&A->place, &A->ghosts));
  PetscCall(PetscFree(A->ghost_columns));
  PetscCall(PetscLayoutDestroy(&A->rows));
  PetscCall(PetscLayoutDestroy(&A->columns));
  PetscCall(PetscCommDestroy(&A->place.comm));
  *A = (Operator){
      .users = A->users, .kept_by_mat = A->kept_by_mat, .narrow_patterns = {A->narrow_patterns[LOCAL], A->narrow_patterns[REMOTE]}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSetPattern(Operator *A, const Place *place, PetscLayout rows, PetscLayout columns, const Csr blocks[BLOCKS],
                                  const PetscInt ghost_columns[])
{
  const PetscInt ghosts       = blocks[REMOTE].columns;
  PetscInt      *kept_columns = NULL;

  PetscFunctionBegin;
  PetscCall(Reset(A));
  A->place = *place;
  PetscCall(PetscCommDuplicate(place->comm, &A->place.comm, NULL));
  PetscCall(PetscLayoutReference(rows, &A->rows));
  PetscCall(PetscLayoutReference(columns, &A->columns));
  A->blocks[LOCAL] = blocks[LOCAL];
  if (ghosts > 0) A->blocks[REMOTE] = blocks[REMOTE];
  A->pattern_version = A->values_version = NewVersion();
  PetscErrorCode error                   = MatESSLAAgree(place->comm, PetscMalloc1(ghosts, &kept_columns));
  A->ghost_columns                       = kept_columns;
  if (!error) error = PetscArraycpy(kept_columns, ghost_columns, (size_t)ghosts);
  if (!error && place->ranks > 1) error = GhostsCreate(&A->place, columns, ghosts, ghost_columns, &A->ghosts);
  if (error) PetscCall(Reset(A));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreate(const Place *place, PetscLayout rows, PetscLayout columns, const Csr blocks[BLOCKS],
                              const PetscInt ghost_columns[], Operator **A)
{
  PetscFunctionBegin;
  *A                         = NULL;
  const PetscErrorCode error = MatESSLAAgree(place->comm, PetscNew(A));
  if (error) PetscCall(PetscFree(*A));
  PetscCall(error);
  (*A)->users = 1;
  PetscCall(OperatorSetPattern(*A, place, rows, columns, blocks, ghost_columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorValuesChanged(Operator *A)
{
  PetscFunctionBegin;
  for (int scalar = 0; scalar < SOLVER_SCALARS; scalar++)
    for (int block = 0; block < BLOCKS; block++)
      if (A->cores[scalar][block]) PetscCallESSLA(essla_matrix_set_values(A->cores[scalar][block], A->blocks[block].value));
  A->weight         = 0;
  A->values_version = NewVersion();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* When its last solver goes, a Mat's operator gives up its memory, and the Mat keeps the empty shell. */
PetscErrorCode OperatorRelease(Operator **A)
{
  PetscFunctionBegin;
  if (*A && --(*A)->users == 0) {
    PetscCall(Reset(*A));
    for (int block = 0; block < BLOCKS; block++) {
      free((*A)->narrow_patterns[block]);
      (*A)->narrow_patterns[block] = NULL;
    }
    if (!(*A)->kept_by_mat) PetscCall(PetscFree(*A));
  }
  *A = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateCore(const Place *place, const Csr *csr, EsslaScalarType scalar, EsslaMatrix **core)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_create(place->device, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, core));
  PetscCall(MatESSLAApplySettings(place->settings, *core));
  PetscCallESSLA(essla_matrix_set_precision(*core, scalar == ESSLA_SCALAR_FLOAT32 ? ESSLA_PRECISION_SINGLE : ESSLA_PRECISION_EXACT));
  PetscCallESSLA(essla_matrix_set_check(*core, ESSLA_CHECK_NONE));
  PetscCallESSLA(essla_matrix_set_csr(*core, csr->rows, csr->columns, csr->row_start, csr->column, csr->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetCore(Operator *A, EsslaScalarType scalar, int part, EsslaMatrix **core)
{
  const Csr    *csr  = part == COLLECTOR ? &A->collector : &A->blocks[part];
  EsslaMatrix **kept = &A->cores[scalar][part];

  PetscFunctionBegin;
  if (!*kept && (part == LOCAL || csr->columns > 0)) PetscCall(CreateCore(&A->place, csr, scalar, kept));
  if (*kept) PetscCallESSLA(essla_matrix_set_stream(*kept, A->place.run.stream));
  *core = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It asks the narrow matrices, which need the same figure for their own scale. */
static PetscErrorCode FindLargest(Operator *A, double *most)
{
  PetscFunctionBegin;
  for (int block = 0; block < BLOCKS; block++) {
    EsslaMatrix *core    = NULL;
    double       largest = 0;

    PetscCall(OperatorGetCore(A, ESSLA_SCALAR_FLOAT32, block, &core));
    if (core) PetscCallESSLA(essla_largest_value(core, &largest));
    *most = fmax(*most, largest);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetWeight(Operator *A, double *weight)
{
  double most = 0;

  PetscFunctionBegin;
  if (A->weight == 0) {
    PetscCall(MatESSLAAgree(A->place.comm, FindLargest(A, &most)));
    if (A->place.ranks > 1) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE, MPI_MAX, A->place.comm));
    A->weight = isnormal(most) ? ldexp(1, -ilogb(most)) : 1;
  }
  *weight = A->weight;
  PetscFunctionReturn(PETSC_SUCCESS);
}
