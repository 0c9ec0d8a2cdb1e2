/* Every kernel, instruction set and layout against the reference. */
#include "tests.h"
#include "tool/load.h"
#include <glob.h>

static PetscErrorCode CreateWithIdleRank(const Shape *shape, PetscMPIInt idle_rank, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(shape, idle_rank, A));
  PetscCall(MatSetType(*A, mode.type));
  PetscCall(Preallocate(*A, shape));
  PetscCall(Fill(*A, shape, NONSYMMETRIC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the rows spread evenly, and then with one rank left out. */
static PetscErrorCode SeededMatrix(const void *argument)
{
  const Shape      *shape        = argument;
  const PetscMPIInt idle_ranks[] = {-1, (PetscMPIInt)(shape - shapes) % mode.ranks};
  Mat               A;

  PetscFunctionBeginUser;
  for (int k = 0; k < (mode.ranks > 1 ? 2 : 1); k++) {
    PetscCall(CreateWithIdleRank(shape, idle_ranks[k], &A));
    PetscCall(CheckESSLA(A));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The storage narrows and widens, and the pattern is analysed once. */
static PetscErrorCode ValuesOnOnePattern(const void *argument)
{
  const Values sequence[]     = {CONSTANT, SYMMETRIC, NONSYMMETRIC, CONSTANT, SMALL_INTEGERS};
  PetscInt64   first_analyses = 0, analyses;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, argument, CONSTANT, &A));
  for (int k = 0; k < LENGTH(sequence); k++) {
    PetscCall(Fill(A, argument, sequence[k]));
    PetscCall(CheckESSLA(A));
    PetscCall(MatESSLAGetCount(A, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES, &analyses));
    if (k == 0) first_analyses = analyses;
    EXPECT(mode.pack == ESSLA_PACK_ALWAYS ? analyses == first_analyses : analyses <= (mode.ranks > 1 ? 2 : 1),
           "new values caused a new analysis");
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTiles(Mat A, PetscInt64 tiles[])
{
  PetscInt64 count;

  PetscFunctionBeginUser;
  for (int form = ESSLA_KERNEL_DIAGONAL; form <= ESSLA_KERNEL_DENSE; form++) {
    PetscCall(MatESSLAGetTileCount(A, ESSLA_NORMAL, (EsslaKernel)form, &count));
    tiles[form] += count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  EsslaIsa    isa;
  EsslaKernel kernel;
} Override;

/* A forced form must have run. With none forced, every form must have, but for a GPU's blocks: they do not pay at this size. */
static PetscErrorCode TileForms(const void *argument)
{
  const Override *override                      = argument;
  PetscInt64      tiles[ESSLA_KERNEL_DENSE + 1] = {0};
  Mat             A;

  PetscFunctionBeginUser;
  for (const Shape *shape = shapes; shape->rows > 1; shape++) {
    PetscCall(CreateFilled(mode.type, shape, NONSYMMETRIC, &A));
    PetscCall(MatESSLASetISA(A, override->isa));
    PetscCall(MatESSLASetKernel(A, override->kernel));
    PetscCall(MatESSLASetThreads(A, mode.ranks == 1 && override->kernel == ESSLA_KERNEL_AUTO ? 3 : 1));
    PetscCall(CheckESSLA(A));
    PetscCall(AddTiles(A, tiles));
    PetscCall(MatDestroy(&A));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, tiles, LENGTH(tiles), MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  for (int form = ESSLA_KERNEL_DIAGONAL; form <= ESSLA_KERNEL_DENSE; form++)
    if (override->kernel == (EsslaKernel)form ||
        (override->kernel == ESSLA_KERNEL_AUTO && (mode.device == ESSLA_DEVICE_CPU || form != ESSLA_KERNEL_BLOCK)))
      EXPECT((tiles[form] > 0) == CAN_PACK, "no tile has form %d", form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasISA(EsslaIsa isa)
{
  EsslaMatrix *matrix = NULL;
  const int    has    = essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix) == ESSLA_OK &&
                  essla_matrix_set_isa(matrix, isa) == ESSLA_OK;

  essla_matrix_destroy(matrix);
  return has ? PETSC_TRUE : PETSC_FALSE;
}

static void RunTileForms(EsslaIsa isa)
{
  char name[64];

  for (int kernel = ESSLA_KERNEL_AUTO; kernel <= ESSLA_KERNEL_DENSE; kernel++) {
    (void)snprintf(name, sizeof name, "tile form %d, instruction set %d", kernel, (int)isa);
    Run(name, TileForms, &(Override){isa, (EsslaKernel)kernel});
  }
}

PetscErrorCode TestProducts(void)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) {
    PetscCall(SetMode((PetscBool)(k / 2), k % 2 ? ESSLA_PACK_ALWAYS : ESSLA_PACK_AUTO));
    for (int s = 0; s < shape_count; s++) Run(shapes[s].name, SeededMatrix, &shapes[s]);
    Run("values on a band", ValuesOnOnePattern, &band);
    Run("values on a scattered pattern", ValuesOnOnePattern, &scattered);
  }
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  RunTileForms(ESSLA_ISA_AUTO);
  if (mode.device != ESSLA_DEVICE_CPU || mode.ranks > 1) PetscFunctionReturn(PETSC_SUCCESS);
  for (int isa = ESSLA_ISA_BASELINE; isa <= ESSLA_ISA_AVX512; isa++) {
    if (HasISA((EsslaIsa)isa)) RunTileForms((EsslaIsa)isa);
    else Skip("an instruction set", essla_last_error());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RealMatrix(const void *path)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  const PetscErrorCode error = ToolLoadMatrix(PETSC_COMM_WORLD, path, mode.type, &A);
  if (error) PetscFunctionReturn(ExpectFailed(error, "complex"));
  PetscCall(CheckESSLA(A));
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_ALWAYS));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRealMatrices(const char *folder)
{
  char   pattern[PETSC_MAX_PATH_LEN];
  glob_t files;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(pattern, sizeof pattern, "%s/*.mtx*", folder));
  EXPECT(glob(pattern, 0, NULL, &files) == 0, "no file matches %s", pattern);
  for (size_t k = 0; k < files.gl_pathc; k++) Run(files.gl_pathv[k], RealMatrix, files.gl_pathv[k]);
  globfree(&files);
  PetscFunctionReturn(PETSC_SUCCESS);
}
