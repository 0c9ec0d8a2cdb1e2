/* MatProduct's phases. In parallel, the products that no single step forms go through an intermediate matrix M:

     A B'    = A M      where M = B' I
     R A R'  = M' A M   where M = R' I
     A B C   = A M      where M = B C */
#include "spgemm.h"

/* A sequential MAIJ operand as an AIJ matrix, and what it was made from. */
typedef struct {
  Mat              matrix;
  PetscObjectId    id;
  PetscObjectState state;
} Expansion;

/* Holds no pointer to the result, since PETSc lends a product's data to other matrices. */
typedef struct {
  MatProductType type;
  Step           first, last;
  Mat            middle, identity;
  Expansion      expansion;
} SparseProduct;

static PetscErrorCode DestroyProduct(void *argument)
{
  SparseProduct *product = ProductPointer(argument);

  PetscFunctionBegin;
  PoolClear(&product->last.pool);
  PoolClear(&product->first.pool);
  PetscCall(MatDestroy(&product->middle));
  PetscCall(MatDestroy(&product->identity));
  PetscCall(MatDestroy(&product->expansion.matrix));
  PetscCall(PetscFree(product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the first ESSLA operand. Without one they stay as they are. */
PetscErrorCode MatESSLAGetProductSettings(MatProductType type, const Mat operands[], PetscInt64 settings[])
{
  Mat_ESSLA *context = NULL;

  PetscFunctionBegin;
  for (int k = 0; k < OperandCount(type) && !context; k++)
    if (MatIsESSLA(operands[k])) PetscCall(MatESSLAGetContext(operands[k], &context));
  if (context) PetscCall(PetscArraycpy(settings, context->settings, SETTINGS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Mat first[3], last[3];
} Factors;

/* Leaves any other type of operand as it is. */
static PetscErrorCode Expand(Expansion *expansion, Mat *operand)
{
  PetscBool is_maij;
  Mat       one_field;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)*operand, MATSEQMAIJ, &is_maij));
  if (!is_maij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMAIJGetAIJ(*operand, &one_field));
  if (!expansion->matrix || expansion->id != ((PetscObject)*operand)->id || expansion->state != ((PetscObject)one_field)->state) {
    PetscCall(MatDestroy(&expansion->matrix));
    PetscCall(MatConvert(*operand, MATSEQAIJ, MAT_INITIAL_MATRIX, &expansion->matrix));
    expansion->id    = ((PetscObject)*operand)->id;
    expansion->state = ((PetscObject)one_field)->state;
  }
  *operand = expansion->matrix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFactors(SparseProduct *product, const Mat operands[], Factors *factors)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAGetProductSettings(product->type, operands, product->last.pool.settings));
  PetscCall(PetscArraycpy(product->first.pool.settings, product->last.pool.settings, SETTINGS));
  *factors = (Factors){.first = {operands[1], product->identity ? product->identity : operands[2]},
                       .last  = {operands[0], product->middle ? product->middle : operands[1], operands[2]}};
  PetscCall(Expand(&product->expansion, &factors->last[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the rows and the device of A. */
static PetscErrorCode CreateIdentity(Mat A, Mat *identity)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), identity));
  PetscCall(MatSetSizes(*identity, A->rmap->n, A->rmap->n, A->rmap->N, A->rmap->N));
  PetscCall(MatSetBlockSize(*identity, PetscAbs(A->rmap->bs)));
  PetscCall(MatSetType(*identity, parent->name));
  PetscCall(MatMPIAIJSetPreallocation(*identity, 1, NULL, 0, NULL));
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; row++) PetscCall(MatSetValue(*identity, row, row, 1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatBindToCPU(*identity, (PetscBool)(MatESSLACurrentDevice(A) == ESSLA_DEVICE_CPU)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool NeedsMiddle(MatProductType type, Mat C)
{
  return MatESSLAIsParallel(C) && (type == MATPRODUCT_ABt || type == MATPRODUCT_RARt || type == MATPRODUCT_ABC);
}

static PetscErrorCode AnalyseMiddle(SparseProduct *product, const Mat operands[])
{
  Factors factors = {0};

  PetscFunctionBegin;
  product->first.type = product->type == MATPRODUCT_ABC ? MATPRODUCT_AB : MATPRODUCT_AtB;
  product->last.type  = product->type == MATPRODUCT_RARt ? MATPRODUCT_PtAP : MATPRODUCT_AB;
  if (product->type != MATPRODUCT_ABC) PetscCall(CreateIdentity(operands[1], &product->identity));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)operands[0]), &product->middle));
  PetscCallOnEachRank(product->middle, GetFactors(product, operands, &factors));
  PetscCall(ResultSetUp(product->first.type, factors.first, product->middle));
  PetscCall(StepAnalyse(&product->first, factors.first, product->middle));
  if (product->first.pool.device == ESSLA_DEVICE_CPU) PetscCall(MatBindToCPU(product->middle, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaced operands may have another inner size, and a failure here may have left no M. */
static PetscErrorCode FitMiddle(SparseProduct *product, const Mat operands[])
{
  const bool of_three  = product->type == MATPRODUCT_ABC;
  PetscBool  same_rows = PETSC_FALSE, same_columns = PETSC_FALSE;

  PetscFunctionBegin;
  if (product->middle) PetscCall(PetscLayoutCompare(product->middle->rmap, of_three ? operands[1]->rmap : operands[1]->cmap, &same_rows));
  if (same_rows) PetscCall(PetscLayoutCompare(product->middle->cmap, of_three ? operands[2]->cmap : operands[1]->rmap, &same_columns));
  if (same_columns) PetscFunctionReturn(PETSC_SUCCESS);
  PoolClear(&product->first.pool);
  product->first = (Step){0};
  PetscCall(MatDestroy(&product->middle));
  PetscCall(MatDestroy(&product->identity));
  PetscCall(AnalyseMiddle(product, operands));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(const Mat operands[], Mat C)
{
  SparseProduct *product        = C->product ? C->product->data : NULL;
  PetscBool      analysed_again = PETSC_FALSE;
  Factors        factors;

  PetscFunctionBegin;
  PetscCheck(product, PetscObjectComm((PetscObject)C), PETSC_ERR_ORDER, "The product has been cleared, so it cannot be computed again");
  PetscCall(GetFactors(product, operands, &factors));
  if (product->middle) PetscCall(StepCompute(&product->first, factors.first, product->middle, &analysed_again));
  PetscCall(StepCompute(&product->last, factors.last, C, &analysed_again));
  essla_package.tally[TALLY_SPGEMM_SYMBOLIC] += analysed_again;
  essla_package.tally[TALLY_SPGEMM_NUMERIC]++;
  essla_package.tally[TALLY_SPGEMM_CUDA] += product->last.pool.device == ESSLA_DEVICE_CUDA;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_ESSLA_Sparse(Mat C)
{
  SparseProduct *product    = C->product->data;
  const Mat      operands[] = {C->product->A, C->product->B, C->product->C};

  PetscFunctionBegin;
  PetscCheck(operands[0] != C && operands[1] != C && operands[2] != C, PetscObjectComm((PetscObject)C), PETSC_ERR_ARG_IDN,
             "The result cannot be an operand");
  if (product && NeedsMiddle(product->type, C)) PetscCall(FitMiddle(product, operands));
  PetscCall(Compute(operands, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc forms the triple products of other types from double ones, whose numeric phase it then calls this way. */
static PetscErrorCode MatMatMultNumeric_ESSLA_Sparse(Mat A, Mat B, Mat C)
{
  return Compute((Mat[]){A, B, NULL}, C);
}

static PetscErrorCode DescribeStep(const Step *step, PetscViewer viewer)
{
  char       *text   = NULL;
  EsslaStatus status = ESSLA_OK;
  size_t      length;

  PetscFunctionBegin;
  FILE *stream = open_memstream(&text, &length);
  PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for ESSLA's description of the product");
  for (int k = 0; k < step->term_count && status == ESSLA_OK; k++)
    if (step->terms[k].product) status = essla_product_describe(step->terms[k].product, stream);
  const PetscErrorCode error = fclose(stream) == 0 ? PetscViewerASCIIPrintf(viewer, "%s", text) : PETSC_ERR_MEM;
  free(text);
  PetscCallESSLA(status);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It outlives the data, if other operands hand the product to PETSc. */
static PetscErrorCode MatProductView_ESSLA_Sparse(Mat C, PetscViewer viewer)
{
  const SparseProduct *product = C->product->data;
  PetscBool            ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || C->product->destroy != DestroyProduct) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "ESSLA, on the %s%s:\n", product->last.pool.device == ESSLA_DEVICE_CUDA ? "GPU" : "CPU",
                                   product->last.parallel ? ", the terms of rank 0" : ""));
  PetscCall(DescribeStep(&product->first, viewer));
  PetscCall(DescribeStep(&product->last, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProduct(Mat C)
{
  SparseProduct *product;

  PetscFunctionBegin;
  PetscCall(PetscNew(&product));
  product->type = product->last.type = C->product->type;
  C->product->data                   = product;
  C->product->destroy                = DestroyProduct;
  C->product->view                   = MatProductView_ESSLA_Sparse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatProductSymbolic_ESSLA_Sparse(Mat C)
{
  const MatProductType type       = C->product->type;
  const Mat            operands[] = {C->product->A, C->product->B, C->product->C};
  Factors              factors    = {0};

  PetscFunctionBegin;
  PetscCallOnEachRank(C, CreateProduct(C));
  SparseProduct *product = C->product->data;
  PetscCall(ResultSetUp(type, operands, C));
  C->ops->productsymbolic = MatProductSymbolic_ESSLA_Sparse; /* setting the type cleared it */
  if (NeedsMiddle(type, C)) PetscCall(AnalyseMiddle(product, operands));
  PetscCallOnEachRank(C, GetFactors(product, operands, &factors));
  PetscCall(StepAnalyse(&product->last, factors.last, C));
  C->ops->productnumeric = MatProductNumeric_ESSLA_Sparse;
  if (type == MATPRODUCT_AB) C->ops->matmultnumeric = MatMatMultNumeric_ESSLA_Sparse;
  if (type == MATPRODUCT_AtB) C->ops->transposematmultnumeric = MatMatMultNumeric_ESSLA_Sparse;
  if (type == MATPRODUCT_ABt) C->ops->mattransposemultnumeric = MatMatMultNumeric_ESSLA_Sparse;
  essla_package.tally[TALLY_SPGEMM_SYMBOLIC]++;
  PetscFunctionReturn(PETSC_SUCCESS);
}
