/* Exchanging all columns of the ghost rows at once. The exchange only copies, so no sum depends on the order of arrival. */
#include "spmm.h"

static PetscErrorCode DropSelection(Halo *halo)
{
  PetscFunctionBegin;
  essla_matrix_destroy(halo->selection);
  halo->selection = NULL;
  PetscCall(BufferFree(&halo->selection_arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloFree(Halo *halo)
{
  PetscFunctionBegin;
  PetscCall(DropSelection(halo));
  PetscCall(PetscLayoutDestroy(&halo->numbering));
  PetscCall(PetscSFDestroy(&halo->star));
  PetscCall(PetscFree2(halo->slot_row, halo->sources));
  PetscCall(BufferFree(&halo->ghost_memory));
  PetscCall(BufferFree(&halo->slot_memory));
  *halo = (Halo){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What making the star needs for a while. */
typedef struct {
  PetscSF   to_rows;
  PetscInt *of_ghost, *requester, *slot, *next; /* one allocation */
} Requests;

/* The requests come sorted by row. Sorting them by rank, stably, gives each its slot. */
static void AssignSlots(Halo *halo, PetscMPIInt ranks, const PetscInt requests_of_row[], const Requests *requests)
{
  PetscInt *next = requests->next;

  for (PetscInt request = 0; request < halo->slots; request++) next[requests->requester[request] + 1]++;
  for (PetscMPIInt rank = 0; rank < ranks; rank++) next[rank + 1] += next[rank];
  for (PetscInt row = 0, request = 0; row < halo->owned_rows; row++)
    for (PetscInt k = 0; k < requests_of_row[row]; k++, request++) {
      requests->slot[request]                 = next[requests->requester[request]]++;
      halo->slot_row[requests->slot[request]] = row;
    }
}

static PetscErrorCode Allocate(Halo *halo, PetscMPIInt ranks, Requests *requests)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc2(halo->slots, &halo->slot_row, halo->ghosts, &halo->sources));
  PetscCall(PetscCalloc1(halo->ghosts + 2 * (size_t)halo->slots + ranks + 1, &requests->of_ghost));
  requests->requester = requests->of_ghost + halo->ghosts;
  requests->slot      = requests->requester + halo->slots;
  requests->next      = requests->slot + halo->slots;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells each ghost's owner who wants it, and gets back its slot. */
static PetscErrorCode RequestSlots(Halo *halo, Mat A, Requests *requests)
{
  const PetscSFNode *owner;
  const PetscInt    *requests_of_row;
  PetscSF            to_rows = requests->to_rows;
  PetscMPIInt        rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  PetscCall(PetscSFComputeDegreeBegin(to_rows, &requests_of_row));
  PetscCall(PetscSFComputeDegreeEnd(to_rows, &requests_of_row));
  for (PetscInt row = 0; row < halo->owned_rows; row++) halo->slots += requests_of_row[row];
  PetscCallOnEachRank(A, Allocate(halo, A->cmap->size, requests));
  for (PetscInt k = 0; k < halo->ghosts; k++) requests->of_ghost[k] = rank;
  PetscCall(PetscSFGatherBegin(to_rows, MPIU_INT, requests->of_ghost, requests->requester));
  PetscCall(PetscSFGatherEnd(to_rows, MPIU_INT, requests->of_ghost, requests->requester));
  AssignSlots(halo, A->cmap->size, requests_of_row, requests);
  PetscCall(PetscSFScatterBegin(to_rows, MPIU_INT, requests->slot, requests->of_ghost));
  PetscCall(PetscSFScatterEnd(to_rows, MPIU_INT, requests->slot, requests->of_ghost));
  PetscCall(PetscSFGetGraph(to_rows, NULL, NULL, NULL, &owner));
  for (PetscInt k = 0; k < halo->ghosts; k++) halo->sources[k] = (PetscSFNode){.rank = owner[k].rank, .index = requests->of_ghost[k]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool HaloFits(const Halo *halo, Mat off_diagonal)
{
  return (PetscBool)(halo->star && halo->numbering == off_diagonal->cmap);
}

/* Collective. */
PetscErrorCode HaloCreate(Halo *halo, Mat A)
{
  MPI_Comm        comm     = PetscObjectComm((PetscObject)A);
  Requests        requests = {0};
  Mat             off_diagonal;
  const PetscInt *ghost_row;

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, &off_diagonal, &ghost_row));
  PetscCall(HaloFree(halo));
  *halo = (Halo){.ghosts = off_diagonal->cmap->n, .owned_rows = A->cmap->n};
  PetscCall(PetscLayoutReference(off_diagonal->cmap, &halo->numbering));
  PetscCall(PetscSFCreate(comm, &requests.to_rows));
  PetscCall(PetscSFSetGraphLayout(requests.to_rows, A->cmap, halo->ghosts, NULL, PETSC_OWN_POINTER, ghost_row));
  const PetscErrorCode error = RequestSlots(halo, A, &requests);
  PetscCall(PetscFree(requests.of_ghost));
  PetscCall(PetscSFDestroy(&requests.to_rows));
  PetscCall(error);
  PetscCall(PetscSFCreate(comm, &halo->star));
  PetscCall(PetscSFSetGraph(halo->star, halo->slots, halo->ghosts, NULL, PETSC_OWN_POINTER, halo->sources, PETSC_USE_POINTER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its values, row starts and columns share one buffer, in that order. */
static PetscErrorCode CreateSelection(Halo *halo, EsslaDevice device)
{
  const size_t slots     = (size_t)halo->slots;
  const size_t starts_at = slots * sizeof(PetscScalar), columns_at = starts_at + (slots + 1) * sizeof(int32_t);
  Buffer      *arrays = &halo->selection_arrays;
  PetscScalar *ones;
  int32_t     *starts, *columns;

  PetscFunctionBegin;
  PetscCall(DropSelection(halo));
  PetscCall(BufferReserve(arrays, device, columns_at + slots * sizeof *columns));
  PetscCall(PetscMalloc3(slots, &ones, slots + 1, &starts, slots, &columns));
  for (size_t k = 0; k < slots; k++) ones[k] = 1;
  for (size_t k = 0; k <= slots; k++) starts[k] = (int32_t)k;
  IndicesNarrow(slots, halo->slot_row, columns);
  PetscCall(BufferFill(arrays, 0, ones, starts_at));
  PetscCall(BufferFill(arrays, starts_at, starts, columns_at - starts_at));
  PetscCall(BufferFill(arrays, columns_at, columns, slots * sizeof *columns));
  PetscCall(PetscFree3(ones, starts, columns));

  const char *memory = arrays->memory;
  PetscCallESSLA(essla_matrix_create(device, ESSLA_INDEX_INT32, CORE_SCALAR, &halo->selection));
  PetscCallESSLA(essla_matrix_set_pack(halo->selection, ESSLA_PACK_NEVER));
  PetscCallESSLA(essla_matrix_set_check(halo->selection, ESSLA_CHECK_NONE));
  PetscCallESSLA(essla_matrix_set_csr(halo->selection, halo->slots, halo->owned_rows, memory + starts_at, memory + columns_at, memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunLike(EsslaMatrix *selection, const EsslaMatrix *diagonal)
{
  EsslaIsa isa;
  int      threads;
  void    *stream;

  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_get_isa(diagonal, &isa));
  PetscCallESSLA(essla_matrix_get_threads(diagonal, &threads));
  PetscCallESSLA(essla_matrix_get_stream(diagonal, &stream));
  PetscCallESSLA(essla_matrix_set_isa(selection, isa));
  PetscCallESSLA(essla_matrix_set_threads(selection, threads));
  PetscCallESSLA(essla_matrix_set_stream(selection, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReserveRows(Buffer *buffer, EsslaDevice device, PetscInt rows, PetscInt columns, EsslaDense *dense)
{
  PetscFunctionBegin;
  *dense = RowMajor(NULL, rows, columns);
  PetscCall(BufferReserve(buffer, device, DenseBytes(dense)));
  dense->values = buffer->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For so many columns, where the matrix's diagonal block runs. */
PetscErrorCode HaloReserve(Halo *halo, const Mat_ESSLA *diagonal, PetscInt columns)
{
  PetscFunctionBegin;
  if (!halo->selection || halo->selection_arrays.device != diagonal->device) PetscCall(CreateSelection(halo, diagonal->device));
  PetscCall(RunLike(halo->selection, diagonal->core));
  PetscCall(ReserveRows(&halo->ghost_memory, diagonal->device, halo->ghosts, columns, &halo->ghost_rows));
  PetscCall(ReserveRows(&halo->slot_memory, diagonal->device, halo->slots, columns, &halo->slot_rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. ESSLA_NORMAL copies the slots to the ghosts, and ESSLA_TRANSPOSE the ghosts to the slots. */
PetscErrorCode HaloBegin(Halo *halo, EsslaOperation operation)
{
  const PetscMemType memory = halo->slot_memory.device == ESSLA_DEVICE_CUDA ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST;
  void              *slots = halo->slot_rows.values, *ghosts = halo->ghost_rows.values;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Type_contiguous((int)halo->slot_rows.columns, MPIU_SCALAR, &halo->row_type));
  PetscCallMPI(MPI_Type_commit(&halo->row_type));
  if (operation == ESSLA_NORMAL)
    PetscCall(PetscSFBcastWithMemTypeBegin(halo->star, halo->row_type, memory, slots, memory, ghosts, MPI_REPLACE));
  else PetscCall(PetscSFReduceWithMemTypeBegin(halo->star, halo->row_type, memory, ghosts, memory, slots, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloEnd(Halo *halo, EsslaOperation operation)
{
  void *slots = halo->slot_rows.values, *ghosts = halo->ghost_rows.values;

  PetscFunctionBegin;
  if (operation == ESSLA_NORMAL) PetscCall(PetscSFBcastEnd(halo->star, halo->row_type, slots, ghosts, MPI_REPLACE));
  else PetscCall(PetscSFReduceEnd(halo->star, halo->row_type, ghosts, slots, MPI_REPLACE));
  PetscCallMPI(MPI_Type_free(&halo->row_type));
  PetscFunctionReturn(PETSC_SUCCESS);
}
