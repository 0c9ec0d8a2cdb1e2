#include "problems.h"

enum { STRIDE = 173 }; /* a prime, so multiplying by it permutes the nodes */

static PetscInt NodeAt(const Problem *problem, PetscInt x, PetscInt y)
{
  return (y * problem->side + x) * (problem->scattered ? STRIDE : 1) % (problem->side * problem->side);
}

PetscErrorCode ProblemCreate(const Problem *problem, MatType type, Mat *A)
{
  const PetscInt nodes = problem->side * problem->side, most = 8 * problem->block;
  PetscMPIInt    rank, ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  const PetscInt spacing = problem->idle_ranks && ranks > 1 ? 2 : 1, holders = ranks / spacing;
  const PetscInt own = nodes * ((rank + 1) / spacing) / holders - nodes * (rank / spacing) / holders;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, own * problem->block, own * problem->block, PETSC_DECIDE, PETSC_DECIDE));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatSeqAIJSetPreallocation(*A, most, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, most, NULL, most, NULL));
  PetscCall(ProblemFill(problem, 0, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A spring that pulls `node` towards `other`, in all its components. */
static PetscErrorCode Couple(Mat A, PetscInt block, PetscInt node, PetscInt other, int variant)
{
  const PetscReal stiffness = 2 + PetscSinReal((PetscReal)(node + other) + 1.7 * variant * (PetscReal)(node * other));

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < block; i++)
    for (PetscInt j = 0; j < block; j++) {
      const PetscReal value = stiffness * (i == j ? 1 : 0.2);

      PetscCall(MatSetValue(A, node * block + i, node * block + j, value, ADD_VALUES));
      PetscCall(MatSetValue(A, node * block + i, other * block + j, -value, ADD_VALUES));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillNode(const Problem *problem, int variant, PetscInt x, PetscInt y, Mat A)
{
  const PetscInt side = problem->side, block = problem->block, node = NodeAt(problem, x, y);
  const PetscInt others[][2] = {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}, {x, problem->one_way && x % 5 == 0 ? y + 3 : -1}};

  PetscFunctionBeginUser;
  if (problem->fixed_edge && y == 0) {
    for (PetscInt row = node * block; row < (node + 1) * block; row++) PetscCall(MatSetValue(A, row, row, 1, ADD_VALUES));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(others); k++)
    if (PetscMin(others[k][0], others[k][1]) >= 0 && PetscMax(others[k][0], others[k][1]) < side)
      PetscCall(Couple(A, block, node, NodeAt(problem, others[k][0], others[k][1]), variant));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemFill(const Problem *problem, int variant, Mat A)
{
  PetscFunctionBeginUser;
  if (A->assembled) PetscCall(MatZeroEntries(A));
  for (PetscInt y = 0; y < problem->side; y++)
    for (PetscInt x = 0; x < problem->side; x++) {
      const PetscInt row = NodeAt(problem, x, y) * problem->block;

      if (row >= A->rmap->rstart && row < A->rmap->rend) PetscCall(FillNode(problem, variant, x, y, A));
    }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A constant for each component, and then waves. All are zero on a fixed edge. */
PetscErrorCode ProblemCreateModes(const Problem *problem, const Operator *A, Modes *modes)
{
  const PetscInt count = problem->modes, block = problem->block;
  double        *values;

  PetscFunctionBeginUser;
  *modes = (Modes){.block = block, .modes = count};
  PetscCall(PetscMalloc1(A->rows->n * count, &values));
  for (PetscInt k = 0; k < A->rows->n * count; k++) {
    const PetscInt row = A->rows->rstart + k / count, mode = k % count;

    values[k] = mode < block ? mode == row % block : PetscCosReal(0.7 * (PetscReal)(row * mode));
    if (problem->fixed_edge && row < problem->side * block) values[k] = 0;
  }
  PetscCall(Upload(&A->place, values, (size_t)(A->rows->n * count) * sizeof *values, (void *)&modes->values));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Download(const Place *place, const void *array, size_t bytes, void *pointer)
{
  PetscFunctionBeginUser;
  PetscCall(PetscMalloc(bytes + 1, (void **)pointer));
  PetscCallESSLA(place->backend->copy(&place->run, *(void **)pointer, array, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Upload(const Place *place, const void *array, size_t bytes, void *pointer)
{
  PetscFunctionBeginUser;
  PetscCall(PlaceAllocate(place, bytes, pointer));
  PetscCallESSLA(place->backend->copy(&place->run, *(void **)pointer, array, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It also checks what the next level relies on: sorted rows, and only other ranks' columns among the ghosts. */
static PetscErrorCode AddBlock(const Operator *A, int block, Mat M)
{
  const Csr *csr = &A->blocks[block];
  int32_t   *start, *column;
  double    *value;

  PetscFunctionBeginUser;
  if (csr->entries == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Download(&A->place, csr->row_start, ((size_t)csr->rows + 1) * sizeof *start, (void *)&start));
  PetscCall(Download(&A->place, csr->column, (size_t)csr->entries * sizeof *column, (void *)&column));
  PetscCall(Download(&A->place, csr->value, (size_t)csr->entries * sizeof *value, (void *)&value));
  EXPECT(csr->rows == A->rows->n && start[csr->rows] == csr->entries, "a block has the wrong sizes");
  for (PetscInt row = 0; row < csr->rows; row++)
    for (PetscInt k = start[row]; k < start[row + 1]; k++) {
      EXPECT(column[k] < csr->columns && column[k] > (k > start[row] ? column[k - 1] : -1), "a row is not sorted");
      const PetscInt global = block == LOCAL ? A->columns->rstart + column[k] : A->ghost_columns[column[k]];

      EXPECT((global >= A->columns->rstart && global < A->columns->rend) == (block == LOCAL), "an entry is in the wrong block");
      PetscCall(MatSetValue(M, A->rows->rstart + row, global, value[k], INSERT_VALUES));
    }
  PetscCall(PetscFree(start));
  PetscCall(PetscFree(column));
  PetscCall(PetscFree(value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatFromOperator(const Operator *A, Mat *M)
{
  const PetscInt own = A->columns->n;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(A->place.comm, A->rows->n, own, PETSC_DECIDE, PETSC_DECIDE, own, NULL, A->columns->N - own, NULL, M));
  for (int block = 0; block < BLOCKS; block++) PetscCall(AddBlock(A, block, *M));
  PetscCall(MatAssemblyBegin(*M, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*M, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
