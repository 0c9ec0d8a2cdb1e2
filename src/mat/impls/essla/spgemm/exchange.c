/* Sending rows between ranks. Every message is a slice of an array, so there is nothing to pack and the order of arrival is fixed. */
#include "spgemm.h"

/* Sends nothing yet. */
PetscErrorCode ExchangeCreate(Pool *pool, Exchange *exchange)
{
  PetscMPIInt *numbers;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(pool->comm, &exchange->rank));
  PetscCallMPI(MPI_Comm_size(pool->comm, &exchange->ranks));
  const size_t ranks = (size_t)exchange->ranks;
  PetscCall(PoolHostArray(pool, 4 * ranks, &numbers));
  PetscCall(PetscArrayzero(numbers, 4 * ranks));
  exchange->sent     = (Slices){numbers, numbers + ranks};
  exchange->received = (Slices){numbers + 2 * ranks, numbers + 3 * ranks};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Addresses each global index to its owner, except those of this rank. */
void ExchangeAddress(Exchange *exchange, PetscLayout layout, const PetscInt sorted[], PetscInt count)
{
  for (PetscMPIInt owner = 0, k = 0; owner < exchange->ranks; owner++) {
    exchange->sent.offset[owner] = k;
    while (k < count && sorted[k] < layout->range[owner + 1]) k++;
    exchange->sent.count[owner] = owner == exchange->rank ? 0 : k - exchange->sent.offset[owner];
  }
}

static PetscErrorCode LayOutArrivals(Exchange *exchange)
{
  PetscInt64 total = 0;

  PetscFunctionBegin;
  for (PetscMPIInt k = 0; k < exchange->ranks; k++) {
    const PetscMPIInt source = k + 1 == exchange->ranks ? exchange->rank : k + (k >= exchange->rank);

    exchange->received.offset[source] = (PetscMPIInt)total;
    total += exchange->received.count[source];
    PetscCheck(total <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "ESSLA: a rank would receive more entries than 32-bit indices can count");
  }
  exchange->total = (PetscInt)total;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells each rank how much it will get. */
static PetscErrorCode Announce(const Pool *pool, Exchange *exchange)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Alltoall(exchange->sent.count, 1, MPI_INT, exchange->received.count, 1, MPI_INT, pool->comm));
  PetscCallAgreed(pool, LayOutArrivals(exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The exchange is complete, and both arrays are on the host. */
PetscErrorCode ExchangeSend(const Pool *pool, const Exchange *exchange, MPI_Datatype type, const void *from, void *to)
{
  const Slices sent = exchange->sent, received = exchange->received;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Alltoallv(from, sent.count, sent.offset, type, to, received.count, received.offset, type, pool->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. It completes an exchange whose `sent` slices are set. */
PetscErrorCode ExchangeSendList(Pool *pool, Exchange *exchange, const PetscInt list[], PetscInt **received)
{
  PetscFunctionBegin;
  PetscCall(Announce(pool, exchange));
  PetscCallAgreed(pool, PoolHostArray(pool, exchange->total, received));
  PetscCall(ExchangeSend(pool, exchange, MPIU_INT, list, *received));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lengths and global columns of the rows that leave, each at its place in the pattern. */
static PetscErrorCode Pack(Pool *pool, const Exchange *rows, const Pattern *from, Numbering columns, Exchange *entries, PetscInt **length,
                           PetscInt **column)
{
  PetscFunctionBegin;
  PetscCall(ExchangeCreate(pool, entries));
  PetscCall(PoolHostArray(pool, from->rows, length));
  PetscCall(PoolHostArray(pool, PatternEntries(from), column));
  for (PetscMPIInt to = 0; to < rows->ranks; to++) {
    const PetscInt first = rows->sent.offset[to], end = first + rows->sent.count[to];

    for (PetscInt row = first; row < end; row++) (*length)[row] = from->row_start[row + 1] - from->row_start[row];
    for (PetscInt k = from->row_start[first]; k < from->row_start[end]; k++) (*column)[k] = NumberOf(columns, from->column[k]);
    entries->sent.offset[to] = from->row_start[first];
    entries->sent.count[to]  = from->row_start[end] - from->row_start[first];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeRoom(Pool *pool, PetscInt rows, PetscInt sent, Shipment *shipment, PetscInt **row_start, PetscInt **column)
{
  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, rows + 1, row_start));
  PetscCall(PoolHostArray(pool, shipment->entries.total, column));
  PetscCall(PoolDeviceArray(pool, shipment->entries.total, &shipment->values));
  if (pool->device == ESSLA_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolHostArray(pool, sent, &shipment->outbox));
  PetscCall(PoolHostArray(pool, shipment->entries.total, &shipment->inbox));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. `rows` is a complete exchange, which says which rows of the pattern go where. */
PetscErrorCode ShipmentCreate(Pool *pool, const Exchange *rows, const Pattern *from, Numbering columns, Shipment *shipment)
{
  PetscInt *sent_length = NULL, *sent_column = NULL, *row_start = NULL, *column = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(pool, Pack(pool, rows, from, columns, &shipment->entries, &sent_length, &sent_column));
  PetscCall(Announce(pool, &shipment->entries));
  PetscCallAgreed(pool, MakeRoom(pool, rows->total, PatternEntries(from), shipment, &row_start, &column));
  PetscCall(ExchangeSend(pool, rows, MPIU_INT, sent_length, row_start + 1));
  PetscCall(ExchangeSend(pool, &shipment->entries, MPIU_INT, sent_column, column));
  PoolRelease(pool, sent_length);
  PoolRelease(pool, sent_column);
  row_start[0] = 0;
  for (PetscInt row = 0; row < rows->total; row++) row_start[row + 1] += row_start[row];
  shipment->pattern = (Pattern){.rows = rows->total, .row_start = row_start, .column = column};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank's own share stays on the device. */
static PetscErrorCode Download(const Shipment *shipment, const PetscScalar *values)
{
  const Exchange *exchange = &shipment->entries;

  PetscFunctionBegin;
  for (PetscMPIInt to = 0; to < exchange->ranks; to++) {
    const PetscMPIInt offset = exchange->sent.offset[to];
    const size_t      bytes  = (size_t)exchange->sent.count[to] * sizeof *values;

    if (to == exchange->rank) PetscCall(DeviceCopyWithin(shipment->values + exchange->received.offset[to], values + offset, bytes));
    else PetscCall(BytesCopyTo(ESSLA_DEVICE_CPU, shipment->outbox + offset, values + offset, bytes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. `values` are those of the whole pattern that the shipment was made from. */
PetscErrorCode ShipmentSend(const Pool *pool, const Shipment *shipment, const PetscScalar *values)
{
  const Exchange *exchange = &shipment->entries;

  PetscFunctionBegin;
  if (pool->device == ESSLA_DEVICE_CPU) {
    PetscCall(ExchangeSend(pool, exchange, MPIU_SCALAR, values, shipment->values));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCallAgreed(pool, Download(shipment, values));
  const PetscMPIInt own                = exchange->sent.count[exchange->rank];
  exchange->sent.count[exchange->rank] = exchange->received.count[exchange->rank] = 0;
  const PetscErrorCode error           = ExchangeSend(pool, exchange, MPIU_SCALAR, shipment->outbox, shipment->inbox);
  exchange->sent.count[exchange->rank] = exchange->received.count[exchange->rank] = own;
  PetscCall(error);
  PetscCallAgreed(pool,
                  BytesCopyTo(ESSLA_DEVICE_CUDA, shipment->values, shipment->inbox, (size_t)(exchange->total - own) * sizeof *values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
