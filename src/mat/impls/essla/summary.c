/* Log events, and the counts behind -essla_summary. */
#include "esslaimpl.h"

void PetscESSLAObserve(EsslaStep step, bool finished)
{
  static const PetscESSLATally tallies[] = {[ESSLA_STEP_ANALYSE] = TALLY_ANALYSES,        [ESSLA_STEP_LOAD] = TALLY_LOADS,
                                            [ESSLA_STEP_APPLY_PACKED] = TALLY_PACKED,     [ESSLA_STEP_APPLY_IN_PLACE] = TALLY_IN_PLACE,
                                            [ESSLA_STEP_SPMM_PACKED] = TALLY_SPMM_PACKED, [ESSLA_STEP_SPMM_IN_PLACE] = TALLY_SPMM_IN_PLACE};

  if (step == ESSLA_STEP_CHOOSE) return;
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

#define COUNT "%" PetscInt64_FMT

/* A line that is printed only if its count is not zero. */
typedef struct {
  PetscESSLATally tally;
  const char     *kind, *text;
} Remark;

static const Remark remarks[] = {
    {TALLY_HOST_VECTORS, "warning", "GPU products had to copy host vectors; use -dm_vec_type cuda, -vec_type cuda or MatCreateVecs()"},
    {TALLY_HOST_DENSE, "warning", "GPU products had to copy host dense matrices; use MATDENSECUDA"},
    {TALLY_EXACT_INSTEAD, "warning", "requests for a lower precision or for SpAMM got exact products, because the scalars are complex"},
    {TALLY_PLAIN_AIJ, "left to PETSc", "MatMult calls, because their matrices are plain AIJ; -essla_takeover reaches them"},
    {TALLY_PLAIN_PRODUCTS, "left to PETSc",
     "matrix-matrix products, because their sparse operands are plain AIJ; -essla_takeover reaches them"},
    {TALLY_OTHER_ALGORITHM, "left to PETSc", "sparse products, because one of PETSc's algorithms was asked for"}};

static void PrintSums(const PetscInt64 sum[])
{
  (void)fprintf(stderr,
                "essla mult calls=" COUNT " packed=" COUNT " in_place=" COUNT " transposed=" COUNT " cuda=" COUNT " analyses=" COUNT
                " loads=" COUNT "\n",
                sum[TALLY_PACKED] + sum[TALLY_IN_PLACE], sum[TALLY_PACKED], sum[TALLY_IN_PLACE], sum[TALLY_TRANSPOSED], sum[TALLY_CUDA],
                sum[TALLY_ANALYSES], sum[TALLY_LOADS]);
  (void)fprintf(stderr, "essla spmm calls=" COUNT " packed=" COUNT " in_place=" COUNT " transposed=" COUNT " cuda=" COUNT "\n",
                sum[TALLY_SPMM_PACKED] + sum[TALLY_SPMM_IN_PLACE], sum[TALLY_SPMM_PACKED], sum[TALLY_SPMM_IN_PLACE],
                sum[TALLY_SPMM_TRANSPOSED], sum[TALLY_SPMM_CUDA]);
  (void)fprintf(stderr, "essla spgemm calls=" COUNT " symbolic=" COUNT " cuda=" COUNT "\n", sum[TALLY_SPGEMM_NUMERIC],
                sum[TALLY_SPGEMM_SYMBOLIC], sum[TALLY_SPGEMM_CUDA]);
  (void)fprintf(stderr, "essla spamm calls=" COUNT " cuda=" COUNT "\n", sum[TALLY_SPAMM], sum[TALLY_SPAMM_CUDA]);
  (void)fprintf(stderr, "essla sddmm calls=" COUNT "\n", sum[TALLY_SDDMM]);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(remarks); k++)
    if (sum[remarks[k].tally]) (void)fprintf(stderr, "essla %s: " COUNT " %s\n", remarks[k].kind, sum[remarks[k].tally], remarks[k].text);
  (void)fprintf(stderr, "essla left to PETSc: assembly, factorization, SOR and products with matrices that are neither AIJ nor dense, "
                        "because ESSLA has no kernels for them\n");
  if (PetscDefined(USE_COMPLEX))
    (void)fprintf(stderr, "essla left to PETSc: Krylov methods, multigrid and LU, because the scalars are complex\n");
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
  PrintSums(sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}
