/* MKL's inspector-executor. With a vector: on the general matrix, on its upper triangle with the symmetric descriptor, and on its
   blocks. With a dense matrix: in either layout. And its square of a matrix, sorted.

   MKL is opened at run time. Linked, it would replace PETSc's BLAS, and its folder would supply a second OpenMP. */
#include "peers.h"

#ifdef MKL_LIBRARY
  #include <dlfcn.h>
  #include <mkl_service.h>
  #include <mkl_spblas.h>

enum { EXPECTED_CALLS = 1000000 };

/* clang-format off */
  #define MKL_FUNCTIONS(F) \
    F(MKL_Set_Threading_Layer) F(MKL_Set_Interface_Layer) F(MKL_Set_Dynamic) F(MKL_Set_Num_Threads) F(MKL_Get_Version) \
    F(mkl_sparse_d_create_csr) F(mkl_sparse_convert_bsr) F(mkl_sparse_set_mv_hint) F(mkl_sparse_set_memory_hint) \
    F(mkl_sparse_optimize) F(mkl_sparse_d_mv) F(mkl_sparse_destroy) F(mkl_sparse_set_mm_hint) F(mkl_sparse_d_mm) \
    F(mkl_sparse_spmm) F(mkl_sparse_order) F(mkl_sparse_d_export_csr)
/* clang-format on */
  #define LOOK_UP(name) found = found && (mkl.name = dlsym(library, #name));

static struct {
  MKL_FUNCTIONS(DECLARE_POINTER)
} mkl;

  #define PetscCallMKL(call)                                                                                                               \
    do {                                                                                                                                   \
      const sparse_status_t status = mkl.call;                                                                                             \
      PetscCheck(status == SPARSE_STATUS_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "status %d from %s", (int)status, #call);                \
    } while (0)

typedef struct {
  Csr                 upper;
  sparse_matrix_t     csr, blocks, square;
  struct matrix_descr descriptor;
} MKLMatrix;

PetscErrorCode MKLLoad(char *version, size_t room)
{
  void      *library = dlopen(MKL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  bool       found   = library != NULL;
  MKLVersion numbers;

  PetscFunctionBeginUser;
  MKL_FUNCTIONS(LOOK_UP)
  PetscCheck(found, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot load MKL: %s", dlerror());
  /* The GNU layer runs on the same OpenMP threads as ESSLA. */
  PetscCheck(mkl.MKL_Set_Threading_Layer(MKL_THREADING_GNU) == MKL_THREADING_GNU &&
                 mkl.MKL_Set_Interface_Layer(MKL_INTERFACE_LP64) == MKL_INTERFACE_LP64,
             PETSC_COMM_SELF, PETSC_ERR_LIB, "MKL is already running without GNU threads or 32-bit indices");
  mkl.MKL_Set_Dynamic(0);
  mkl.MKL_Get_Version(&numbers);
  PetscCall(PetscSNPrintf(version, room, "%d.%d", numbers.MajorVersion, numbers.UpdateVersion));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  const Arena       *arena  = contender->arena;
  const MKLMatrix   *matrix = contender->data;
  sparse_matrix_t    handle = matrix->blocks ? matrix->blocks : matrix->csr;
  const PetscScalar *x;
  PetscScalar       *y;

  PetscFunctionBeginUser;
  mkl.MKL_Set_Num_Threads(MachineThreads(arena->machine, arena->layout));
  PetscCall(VecGetArrayRead(arena->x, &x));
  PetscCall(VecGetArrayWrite(arena->y, &y));
  for (PetscInt i = 0; i < repetitions; i++)
    PetscCallMKL(mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, handle, matrix->descriptor, x, 0, y));
  PetscCall(VecRestoreArrayWrite(arena->y, &y));
  PetscCall(VecRestoreArrayRead(arena->x, &x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  MKLMatrix *matrix = contender->data;

  PetscFunctionBeginUser;
  if (matrix->square) PetscCallMKL(mkl_sparse_destroy(matrix->square));
  if (matrix->blocks) PetscCallMKL(mkl_sparse_destroy(matrix->blocks));
  if (matrix->csr) PetscCallMKL(mkl_sparse_destroy(matrix->csr));
  PetscCall(PetscFree3(matrix->upper.row_start, matrix->upper.column_index, matrix->upper.values));
  PetscCall(PetscFree(matrix));
  PetscFunctionReturn(0);
}

static PetscErrorCode CopyUpperTriangle(const Csr *A, Csr *upper)
{
  const size_t room = ((size_t)csr_nonzeros(A) + A->rows) / 2 + 1;
  int32_t      next = 0;

  PetscFunctionBeginUser;
  *upper = (Csr){.rows = A->rows, .columns = A->columns};
  PetscCall(PetscMalloc3(A->rows + 1, &upper->row_start, room, &upper->column_index, room, &upper->values));
  for (int32_t row = 0; row < A->rows; row++) {
    upper->row_start[row] = next;
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      if (A->column_index[k] < row) continue;
      upper->column_index[next] = A->column_index[k];
      upper->values[next++]     = A->values[k];
    }
  }
  upper->row_start[A->rows] = next;
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateMatrix(Contender *contender)
{
  const Arena *arena = contender->arena;
  const Csr   *A     = &arena->own;
  MKLMatrix   *matrix;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&matrix));
  contender->data    = matrix;
  contender->destroy = Destroy;
  matrix->descriptor = (struct matrix_descr){SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_UPPER, SPARSE_DIAG_NON_UNIT};
  if (contender->peer == PEER_MKL_SYMMETRIC) {
    PetscCall(CopyUpperTriangle(A, &matrix->upper));
    A                       = &matrix->upper;
    matrix->descriptor.type = SPARSE_MATRIX_TYPE_SYMMETRIC;
  }
  mkl.MKL_Set_Num_Threads(MachineThreads(arena->machine, arena->layout));
  PetscCallMKL(mkl_sparse_d_create_csr(&matrix->csr, SPARSE_INDEX_BASE_ZERO, A->rows, A->columns, A->row_start, A->row_start + 1,
                                       A->column_index, A->values));
  PetscFunctionReturn(0);
}

static PetscErrorCode Optimize(sparse_matrix_t handle)
{
  PetscFunctionBeginUser;
  PetscCallMKL(mkl_sparse_set_memory_hint(handle, SPARSE_MEMORY_AGGRESSIVE));
  PetscCallMKL(mkl_sparse_optimize(handle));
  PetscFunctionReturn(0);
}

PetscErrorCode MKLSetUp(Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(contender));
  contender->run = Multiply;

  MKLMatrix *matrix = contender->data;
  if (contender->peer == PEER_MKL_BLOCK)
    PetscCallMKL(mkl_sparse_convert_bsr(matrix->csr, arena->problem->block_size, SPARSE_LAYOUT_ROW_MAJOR, SPARSE_OPERATION_NON_TRANSPOSE,
                                        &matrix->blocks));

  sparse_matrix_t handle = matrix->blocks ? matrix->blocks : matrix->csr;
  PetscCallMKL(mkl_sparse_set_mv_hint(handle, SPARSE_OPERATION_NON_TRANSPOSE, matrix->descriptor, EXPECTED_CALLS));
  PetscCall(Optimize(handle));
  PetscFunctionReturn(0);
}

static sparse_layout_t DenseLayout(const Contender *contender)
{
  return SpMMLayout(contender) == ESSLA_ROW_MAJOR ? SPARSE_LAYOUT_ROW_MAJOR : SPARSE_LAYOUT_COLUMN_MAJOR;
}

static PetscErrorCode MultiplyDense(const Contender *contender, PetscInt repetitions)
{
  const Arena     *arena  = contender->arena;
  const MKLMatrix *matrix = contender->data;
  const EsslaDense x = DenseInput(&arena->dense, SpMMLayout(contender)), y = DenseOutput(&arena->dense, SpMMLayout(contender));

  PetscFunctionBeginUser;
  mkl.MKL_Set_Num_Threads(MachineThreads(arena->machine, arena->layout));
  for (PetscInt i = 0; i < repetitions; i++)
    PetscCallMKL(mkl_sparse_d_mm(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix->csr, matrix->descriptor, DenseLayout(contender), x.values,
                                 (MKL_INT)x.columns, (MKL_INT)x.stride, 0, y.values, (MKL_INT)y.stride));
  PetscFunctionReturn(0);
}

PetscErrorCode MKLSpMMSetUp(Contender *contender)
{
  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(contender));
  contender->run = MultiplyDense;

  const MKLMatrix *matrix = contender->data;
  PetscCallMKL(mkl_sparse_set_mm_hint(matrix->csr, SPARSE_OPERATION_NON_TRANSPOSE, matrix->descriptor, DenseLayout(contender),
                                      contender->arena->dense.columns, EXPECTED_CALLS));
  PetscCall(Optimize(matrix->csr));
  PetscFunctionReturn(0);
}

static PetscErrorCode DropSquare(const Contender *contender)
{
  const Arena *arena  = contender->arena;
  MKLMatrix   *matrix = contender->data;

  PetscFunctionBeginUser;
  mkl.MKL_Set_Num_Threads(MachineThreads(arena->machine, arena->layout));
  if (matrix->square) PetscCallMKL(mkl_sparse_destroy(matrix->square));
  matrix->square = NULL;
  PetscFunctionReturn(0);
}

static PetscErrorCode Square(const Contender *contender, PETSC_UNUSED PetscInt once)
{
  MKLMatrix *matrix = contender->data;

  PetscFunctionBeginUser;
  PetscCallMKL(mkl_sparse_spmm(SPARSE_OPERATION_NON_TRANSPOSE, matrix->csr, matrix->csr, &matrix->square));
  PetscCallMKL(mkl_sparse_order(matrix->square));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckSquare(const Contender *contender, char cause[CAUSE_LENGTH])
{
  const MKLMatrix    *matrix = contender->data;
  sparse_index_base_t base;
  int32_t            *row_end;
  Csr                 C;

  PetscFunctionBeginUser;
  PetscCallMKL(mkl_sparse_d_export_csr(matrix->square, &base, &C.rows, &C.columns, &C.row_start, &row_end, &C.column_index, &C.values));
  PetscCheck(row_end == C.row_start + 1, PETSC_COMM_SELF, PETSC_ERR_LIB, "MKL's result is not plain CSR");
  PetscCall(ArenaCheckCsr(contender->arena, C.row_start, C.column_index, C.values, cause));
  PetscFunctionReturn(0);
}

PetscErrorCode MKLSpGEMMSetUp(Contender *contender)
{
  contender->run   = Square;
  contender->reset = DropSquare;
  contender->check = CheckSquare;
  return CreateMatrix(contender);
}

#else

PetscErrorCode MKLLoad(char *version, size_t room)
{
  return PetscStrncpy(version, "", room);
}

PetscErrorCode MKLSetUp(PETSC_UNUSED Contender *contender)
{
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP, "this build has no MKL");
}

PetscErrorCode MKLSpMMSetUp(Contender *contender)
{
  return MKLSetUp(contender);
}

PetscErrorCode MKLSpGEMMSetUp(Contender *contender)
{
  return MKLSetUp(contender);
}

#endif
