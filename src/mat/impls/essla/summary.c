/* Log events, and the counts behind -essla_summary. */
#include "esslaimpl.h"

void PetscESSLAObserve(EsslaStep step, bool finished)
{
  static const PetscESSLATally tallies[] = {[ESSLA_STEP_ANALYSE]        = TALLY_ANALYSES,
                                            [ESSLA_STEP_LOAD]           = TALLY_LOADS,
                                            [ESSLA_STEP_APPLY_PACKED]   = TALLY_PACKED,
                                            [ESSLA_STEP_APPLY_IN_PLACE] = TALLY_IN_PLACE};

  essla_package.tally[tallies[step]] += finished;
  if (step != ESSLA_STEP_ANALYSE && step != ESSLA_STEP_LOAD) return; /* a product already has PETSc's event */
  const PetscLogEvent event = step == ESSLA_STEP_ANALYSE ? essla_package.analyse_event : essla_package.load_event;
  if (finished) PetscCallVoid(PetscLogEventEnd(event, 0, 0, 0, 0));
  else PetscCallVoid(PetscLogEventBegin(event, 0, 0, 0, 0));
}

static PetscErrorCode MatMult_CountedAIJ(Mat A, Vec x, Vec y)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  essla_package.tally[TALLY_PLAIN_AIJ]++;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.mult(A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lets the summary tell of a sequential matrix that -mat_type did not reach. */
void MatESSLACountPlainProducts(Mat A)
{
  A->ops->mult = MatMult_CountedAIJ;
}

PetscErrorCode PetscESSLAPrintSummary(void)
{
  PetscInt64  sum[TALLIES];
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Reduce(essla_package.tally, sum, TALLIES, MPIU_INT64, MPI_SUM, 0, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank != 0) PetscFunctionReturn(PETSC_SUCCESS);
  (void)fflush(stdout);
  (void)fprintf(stderr,
                "essla mult calls=%" PetscInt64_FMT " packed=%" PetscInt64_FMT " in_place=%" PetscInt64_FMT " transposed=%" PetscInt64_FMT
                " cuda=%" PetscInt64_FMT " analyses=%" PetscInt64_FMT " loads=%" PetscInt64_FMT "\n",
                sum[TALLY_PACKED] + sum[TALLY_IN_PLACE], sum[TALLY_PACKED], sum[TALLY_IN_PLACE], sum[TALLY_TRANSPOSED], sum[TALLY_CUDA],
                sum[TALLY_ANALYSES], sum[TALLY_LOADS]);
  if (sum[TALLY_HOST_VECTORS])
    (void)fprintf(stderr,
                  "essla warning: %" PetscInt64_FMT
                  " GPU products had to copy host vectors; use -dm_vec_type cuda, -vec_type cuda or MatCreateVecs()\n",
                  sum[TALLY_HOST_VECTORS]);
  if (sum[TALLY_PLAIN_AIJ])
    (void)fprintf(stderr,
                  "essla left to PETSc: %" PetscInt64_FMT
                  " MatMult calls, because their matrices are plain AIJ; -essla_takeover reaches them\n",
                  sum[TALLY_PLAIN_AIJ]);
  (void)fprintf(stderr,
                "essla left to PETSc: assembly, factorization, SOR and matrix-matrix products, because ESSLA has no kernels for them\n");
  PetscFunctionReturn(PETSC_SUCCESS);
}
