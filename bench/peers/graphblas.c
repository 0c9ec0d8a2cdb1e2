/* SuiteSparse:GraphBLAS's square of a matrix, sorted and with no work pending.

   It is opened at run time, so that the essla command does not depend on it. */
#include "peers.h"

#ifdef GRAPHBLAS_LIBRARY
  #include <GraphBLAS.h>
  #include <dlfcn.h>

/* clang-format off */
  #define GRAPHBLAS_SYMBOLS(F) \
    F(GrB_init) F(GxB_Global_Option_set_INT32) F(GxB_Matrix_Option_set_INT32) F(GrB_Descriptor_new) F(GxB_Desc_set_INT32) \
    F(GrB_Matrix_new) F(GrB_Matrix_import_FP64) F(GrB_mxm) F(GrB_Matrix_wait) F(GxB_Matrix_unpack_CSR) F(GrB_Matrix_free) \
    F(GrB_Descriptor_free) F(GrB_FP64) F(GrB_PLUS_TIMES_SEMIRING_FP64)
/* clang-format on */
  #define LOOK_UP(name) found = found && (graphblas.name = dlsym(library, #name));

static struct {
  GRAPHBLAS_SYMBOLS(DECLARE_POINTER)
} graphblas;

  #define PetscCallGraphBLAS(call)                                                                                                         \
    do {                                                                                                                                   \
      const GrB_Info info = graphblas.call;                                                                                                \
      PetscCheck(info == GrB_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "status %d from %s", (int)info, #call);                              \
    } while (0)

typedef struct {
  GrB_Matrix     A, C;
  GrB_Descriptor sorted;
} Product;

PetscErrorCode GraphBLASLoad(char *version, size_t room)
{
  void *library = dlopen(GRAPHBLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  bool  found   = library != NULL;

  PetscFunctionBeginUser;
  GRAPHBLAS_SYMBOLS(LOOK_UP)
  PetscCheck(found, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot load GraphBLAS: %s", dlerror());
  PetscCallGraphBLAS(GrB_init(GrB_NONBLOCKING));
  PetscCall(PetscSNPrintf(version, room, "%d.%d.%d", GxB_IMPLEMENTATION_MAJOR, GxB_IMPLEMENTATION_MINOR, GxB_IMPLEMENTATION_SUB));
  PetscFunctionReturn(0);
}

static PetscErrorCode Clear(const Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCallGraphBLAS(GxB_Global_Option_set_INT32(GxB_GLOBAL_NTHREADS, MachineThreads(arena->machine, arena->layout)));
  PetscCallGraphBLAS(GrB_Matrix_free(&((Product *)contender->data)->C));
  PetscFunctionReturn(0);
}

/* Left to itself, GraphBLAS may keep a fairly full result as a bitmap, which is not CSR. */
static PetscErrorCode Multiply(const Contender *contender, PETSC_UNUSED PetscInt once)
{
  const int32_t rows    = contender->arena->own.rows;
  Product      *product = contender->data;

  PetscFunctionBeginUser;
  PetscCallGraphBLAS(GrB_Matrix_new(&product->C, *graphblas.GrB_FP64, rows, rows));
  PetscCallGraphBLAS(GxB_Matrix_Option_set_INT32(product->C, GxB_SPARSITY_CONTROL, GxB_SPARSE));
  PetscCallGraphBLAS(GrB_mxm(product->C, NULL, NULL, *graphblas.GrB_PLUS_TIMES_SEMIRING_FP64, product->A, product->A, product->sorted));
  PetscCallGraphBLAS(GrB_Matrix_wait(product->C, GrB_MATERIALIZE));
  PetscFunctionReturn(0);
}

/* In place. */
static int32_t *Narrow(GrB_Index *indices, size_t count)
{
  for (size_t i = 0; i < count; i++) memcpy((int32_t *)indices + i, &(int32_t){(int32_t)indices[i]}, sizeof(int32_t));
  return (int32_t *)indices;
}

/* Asked whether the rows are jumbled, unpacking does not sort them. */
static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  const int32_t rows = contender->arena->own.rows;
  GrB_Index    *row_start, *column_index, sizes[3];
  void         *values;
  bool          jumbled;

  PetscFunctionBeginUser;
  PetscCallGraphBLAS(GxB_Matrix_unpack_CSR(((Product *)contender->data)->C, &row_start, &column_index, &values, &sizes[0], &sizes[1],
                                           &sizes[2], NULL, &jumbled, NULL));
  const size_t entries = row_start[rows];
  PetscCall(ArenaCheckCsr(contender->arena, Narrow(row_start, rows + 1UL), Narrow(column_index, entries), values, cause));
  free(row_start);
  free(column_index);
  free(values);
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  PetscCall(Clear(contender));
  PetscCallGraphBLAS(GrB_Matrix_free(&product->A));
  PetscCallGraphBLAS(GrB_Descriptor_free(&product->sorted));
  PetscCall(PetscFree(product));
  PetscFunctionReturn(0);
}

static PetscErrorCode Import(const Csr *A, GrB_Matrix *matrix)
{
  const int32_t nonzeros = csr_nonzeros(A);
  GrB_Index    *row_start, *column_index;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(A->rows + 1, &row_start, nonzeros, &column_index));
  for (int32_t row = 0; row <= A->rows; row++) row_start[row] = A->row_start[row];
  for (int32_t k = 0; k < nonzeros; k++) column_index[k] = A->column_index[k];
  PetscCallGraphBLAS(GrB_Matrix_import_FP64(matrix, *graphblas.GrB_FP64, A->rows, A->columns, row_start, column_index, A->values,
                                            A->rows + 1UL, nonzeros, nonzeros, GrB_CSR_FORMAT));
  PetscCall(PetscFree2(row_start, column_index));
  PetscCallGraphBLAS(GrB_Matrix_wait(*matrix, GrB_MATERIALIZE));
  PetscFunctionReturn(0);
}

PetscErrorCode GraphBLASSetUp(Contender *contender)
{
  Product *product;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&product));
  contender->data    = product;
  contender->run     = Multiply;
  contender->reset   = Clear;
  contender->check   = Check;
  contender->destroy = Destroy;
  PetscCall(Import(&contender->arena->own, &product->A));
  PetscCallGraphBLAS(GrB_Descriptor_new(&product->sorted));
  PetscCallGraphBLAS(GxB_Desc_set_INT32(product->sorted, GxB_SORT, 1));
  PetscFunctionReturn(0);
}

#else

PetscErrorCode GraphBLASLoad(char *version, size_t room)
{
  return PetscStrncpy(version, "", room);
}

PetscErrorCode GraphBLASSetUp(PETSC_UNUSED Contender *contender)
{
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP, "this build has no GraphBLAS");
}

#endif
