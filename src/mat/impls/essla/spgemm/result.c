/* Filling a product's result. Its arrays are PETSc's own, as those of any AIJ matrix: from 3.22 on, a new nonzero frees even arrays
   that a matrix has only borrowed. So the pattern and the values are written into them in place. */
#include "spgemm.h"
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  PetscLayout rows, columns;
} Layouts;

static Layouts GetLayouts(MatProductType type, const Mat operands[])
{
  Mat A = operands[0], B = operands[1];

  switch (type) {
  case MATPRODUCT_AtB: return (Layouts){A->cmap, B->cmap};
  case MATPRODUCT_ABt: return (Layouts){A->rmap, B->rmap};
  case MATPRODUCT_PtAP: return (Layouts){B->cmap, B->cmap};
  case MATPRODUCT_RARt: return (Layouts){B->rmap, B->rmap};
  case MATPRODUCT_ABC: return (Layouts){A->rmap, operands[2]->cmap};
  default: return (Layouts){A->rmap, B->cmap};
  }
}

PetscErrorCode ResultCheckSizes(MatProductType type, const Mat operands[], Mat C)
{
  const Layouts sizes = GetLayouts(type, operands);

  PetscFunctionBegin;
  PetscCall(MatSetSizes(C, sizes.rows->n, sizes.columns->n, sizes.rows->N, sizes.columns->N));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The result is aijcusparse if any operand is, and ESSLA like the first operand that is. */
PetscErrorCode ResultSetUp(MatProductType type, const Mat operands[], Mat C)
{
  const Layouts   sizes  = GetLayouts(type, operands);
  MatESSLAParent *chosen = NULL, *parent = NULL;
  Mat             source = NULL;

  PetscFunctionBegin;
  PetscCall(MatESSLAAgree(PetscObjectComm((PetscObject)C), ResultCheckSizes(type, operands, C)));
  if (sizes.rows->bs > 1 || sizes.columns->bs > 1) PetscCall(MatSetBlockSizes(C, PetscAbs(sizes.rows->bs), PetscAbs(sizes.columns->bs)));
  for (int k = 0; k < OperandCount(type); k++) {
    PetscCall(MatESSLAGetParent(operands[k], &parent));
    if (!chosen || parent->device == ESSLA_DEVICE_CUDA) chosen = parent;
    if (!source && MatIsESSLA(operands[k])) source = operands[k];
  }
  parent = NULL;
  if (MatESSLACanInstall(C)) PetscCall(MatESSLAGetParent(C, &parent));
  if (parent != chosen) PetscCall(MatSetType(C, chosen->name));
  if (source) PetscCallOnEachRank(C, MatESSLAInherit(source, C));
  PetscCall(PetscLayoutSetUp(C->rmap));
  PetscCall(PetscLayoutSetUp(C->cmap));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Faults on small pages would cost as much as the product. */
static void AskForHugePages(void *array, size_t bytes)
{
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)array % page;

  if (bytes > skipped + page) (void)madvise((char *)array + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
}

/* A block that has been preallocated, and its arrays on the host. */
typedef struct {
  Mat             block;
  const PetscInt *row_start; /* that it is to have */
  PetscInt       *column;
  PetscScalar    *value;
} Room;

static PetscErrorCode FindArrays(Room *room, size_t capacity)
{
  Pattern      pattern;
  PetscScalar *value;

  PetscFunctionBegin;
  PetscCall(PatternOfBlock(room->block, &pattern));
  PetscCall(MatSeqAIJGetArrayWrite(room->block, &value));
  room->column = (PetscInt *)pattern.column;
  room->value  = value;
  PetscCall(MatSeqAIJRestoreArrayWrite(room->block, &value));
  AskForHugePages(room->column, capacity * sizeof *room->column);
  AskForHugePages(room->value, capacity * sizeof *room->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An EsslaResultRoom, for a sequential matrix with no arrays yet, and with the core's indices. */
bool ResultOfferRoom(void *matrix, int64_t capacity, int32_t **column, double **value)
{
  Room room = {.block = matrix};

  if (capacity > INT32_MAX || MatSeqAIJSetTotalPreallocation(matrix, (PetscInt)capacity) || FindArrays(&room, (size_t)capacity))
    return false;
  *column = (void *)room.column;
  *value  = (void *)room.value;
  return true;
}

static PetscErrorCode GetLengths(Pool *pool, PetscInt rows, const PetscInt row_start[], PetscInt **length)
{
  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, rows, length));
  for (PetscInt row = 0; row < rows; row++) (*length)[row] = row_start[row + 1] - row_start[row];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells a Room's block that its rows are full. PETSc takes whole sorted rows without a search, and copies nothing onto itself, so this
   reads neither array. */
static PetscErrorCode DeclareRows(const Room *room)
{
  Mat block = room->block;

  PetscFunctionBegin;
  for (PetscInt row = 0; row < block->rmap->n; row++) {
    const PetscInt start = room->row_start[row], length = room->row_start[row + 1] - start;

    PetscCall(block->ops->setvalues(block, 1, &row, length, room->column + start, room->value + start, INSERT_VALUES));
  }
  PetscCall(MatSetOption(block, MAT_SORTED_FULL, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a GPU matrix, declaring a row takes as long as PETSc's copying this many columns onto themselves. */
static PetscBool DeclaresByColumns(const Pool *pool, const Pattern *pattern)
{
  enum { COLUMNS_FOR_A_ROW = 64 };

  return (PetscBool)(pool->device == ESSLA_DEVICE_CUDA && PatternEntries(pattern) > 0 &&
                     PatternEntries(pattern) / COLUMNS_FOR_A_ROW < pattern->rows);
}

/* Collective. -mat_view waits for the values. */
PetscErrorCode ResultAssemblePattern(Mat C)
{
  const PetscBool local = C->nooffprocentries;

  PetscFunctionBegin;
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(PetscOptionsPushCreateViewerOff(PETSC_TRUE));
  C->nooffprocentries  = PETSC_TRUE;
  PetscErrorCode error = MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY);
  if (!error) error = MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY);
  C->nooffprocentries = local;
  PetscCall(PetscOptionsPopCreateViewerOff());
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values of a new pattern become zero, unless MatMatMult() or its like is about to go on to the numeric phase. */
static PetscErrorCode StartValues(Mat C)
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) {
    if (MatESSLACurrentDevice(blocks[part]) == ESSLA_DEVICE_CUDA) PetscCall(DeviceUploadPattern(blocks[part]));
    else if (!C->product || !C->product->api_user) PetscCall(MatZeroEntries(blocks[part]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Preallocating by the total is cheaper, but does not free old arrays. */
static PetscErrorCode Preallocate(Pool *pool, const Pattern *pattern, Mat C)
{
  PetscInt *length;

  PetscFunctionBegin;
  if (!C->preallocated && !DeclaresByColumns(pool, pattern)) {
    PetscCall(MatSeqAIJSetTotalPreallocation(C, PatternEntries(pattern)));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(GetLengths(pool, pattern->rows, pattern->row_start, &length));
  PetscCall(MatSeqAIJSetPreallocation(C, 0, length));
  if (!DeclaresByColumns(pool, pattern)) PetscCall(MatSetOption(C, MAT_SORTED_FULL, PETSC_TRUE));
  PoolRelease(pool, length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakePattern(Pool *pool, const Pattern *pattern, const int32_t column[], const Room *room)
{
  PetscFunctionBegin;
  PetscCall(IndicesFetch(pool->device, (size_t)PatternEntries(pattern), column, room->column));
  PetscCall(DeclaresByColumns(pool, pattern) ? MatSeqAIJSetColumnIndices(room->block, room->column) : DeclareRows(room));
  PoolRelease(pool, pattern->row_start);
  PetscCall(ResultAssemblePattern(room->block));
  PetscCall(StartValues(room->block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The columns are the core's, on the pool's device, and may be in the room that C offered. */
PetscErrorCode ResultFromTerm(Pool *pool, const Pattern *pattern, const int32_t column[], Mat C)
{
  const size_t entries = (size_t)PatternEntries(pattern);
  Room         room    = {.block = C, .row_start = pattern->row_start};

  PetscFunctionBegin;
  if (C->preallocated) PetscCall(FindArrays(&room, 0));
  if (!room.column || (const void *)room.column != column) {
    PetscCall(Preallocate(pool, pattern, C));
    PetscCall(FindArrays(&room, entries));
  }
  const PetscBool      pinned = (PetscBool)(pool->device == ESSLA_DEVICE_CUDA && DevicePin(room.column, entries * sizeof *room.column));
  const PetscErrorCode error  = TakePattern(pool, pattern, column, &room);
  if (pinned) DeviceUnpin(room.column);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillBlocks(const Sum *sum, Mat C)
{
  Mat  blocks[PARTS];
  Room rooms[PARTS] = {0};

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) {
    rooms[part] = (Room){.block = blocks[part], .row_start = sum->row_start[part]};
    PetscCall(FindArrays(&rooms[part], (size_t)sum->entries[part]));
    PetscCall(MatSetOption(blocks[part], MAT_SORTED_FULL, PETSC_TRUE));
    PetscCall(DeclareRows(&rooms[part]));
  }
  SumWriteColumns(sum, (PetscInt *[]){rooms[DIAGONAL].column, rooms[OFF_DIAGONAL].column});
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode ResultFromSum(Pool *pool, const Sum *sum, Mat C)
{
  const PetscObjectState old_state     = C->nonzerostate;
  PetscInt              *length[PARTS] = {NULL, NULL};
  PetscMPIInt            rank;
  Mat                    blocks[PARTS];

  PetscFunctionBegin;
  for (int part = 0; part < PARTS; part++) PetscCallAgreed(pool, GetLengths(pool, sum->rows, sum->row_start[part], &length[part]));
  PetscCallAgreed(pool, MatESSLAIsParallel(C) ? MatMPIAIJSetPreallocation(C, 0, length[DIAGONAL], 0, length[OFF_DIAGONAL])
                                              : MatSeqAIJSetPreallocation(C, 0, length[DIAGONAL]));
  for (int part = 0; part < PARTS; part++) PoolRelease(pool, length[part]);
  PetscCallAgreed(pool, FillBlocks(sum, C));
  /* A parallel matrix's nonzero state is the sum of its blocks', and new blocks start again from nothing. */
  PetscCallMPI(MPI_Comm_rank(pool->comm, &rank));
  PetscCall(MatESSLAGetBlocks(C, blocks));
  if (blocks[OFF_DIAGONAL] && rank == 0) blocks[DIAGONAL]->nonzerostate += old_state;
  PetscCall(ResultAssemblePattern(C));
  PetscCallAgreed(pool, StartValues(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the pool's device is to write the values of each block. */
PetscErrorCode ResultOpen(Step *step, Mat C, PetscScalar *values[PARTS])
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) {
    if (step->pool.device == ESSLA_DEVICE_CPU) PetscCall(MatSeqAIJGetArrayWrite(blocks[part], &values[part]));
    else if (MatESSLACurrentDevice(blocks[part]) == ESSLA_DEVICE_CUDA) PetscCall(DeviceOpenValues(blocks[part], &values[part]));
    else {
      if (!step->staging[part]) PetscCall(PoolDeviceArray(&step->pool, step->result[part].entries, &step->staging[part]));
      values[part] = step->staging[part];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultClose(const Step *step, Mat C, PetscScalar *values[PARTS])
{
  Mat          blocks[PARTS];
  PetscScalar *host;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  for (int part = 0; part < PARTS && blocks[part]; part++) {
    if (step->pool.device == ESSLA_DEVICE_CPU) PetscCall(MatSeqAIJRestoreArrayWrite(blocks[part], &values[part]));
    else if (MatESSLACurrentDevice(blocks[part]) == ESSLA_DEVICE_CUDA) PetscCall(DeviceCloseValues(blocks[part], &values[part]));
    else {
      PetscCall(MatSeqAIJGetArrayWrite(blocks[part], &host));
      PetscCall(BytesCopyTo(ESSLA_DEVICE_CPU, host, values[part], (size_t)step->result[part].entries * sizeof *host));
      PetscCall(MatSeqAIJRestoreArrayWrite(blocks[part], &host));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
