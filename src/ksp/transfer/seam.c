/* What a rank adds to P' A P besides Pd' Ad Pd. With Q the ghosts' rows of P, that is one product on the boundary's rows:

                  | Pd |         | 0   Ad  Ao |
     E' H E,  E = | Po |,   H =  | Ad  Ad  Ao |
                  | Q  |         | 0   0   0  |

   H leaves out what would meet an empty row of Po. The result has rows that belong to other ranks. */
#include "work.h"

static PetscErrorCode CollageBegin(TransferWork *work, PetscInt most_rows, PetscInt64 most_entries, Collage *collage)
{
  PetscFunctionBegin;
  PetscCheck(most_entries <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: a rank's boundary has more entries than 32-bit indices can count");
  PetscCall(PoolHostArray(&work->host, most_rows + 2, &collage->row_start));
  PetscCall(PoolHostArray(&work->host, most_entries, &collage->column));
  PetscCall(PoolHostArray(&work->host, most_entries, &collage->values));
  PetscCall(PoolAllocate(&work->host, ESSLA_DEVICE_CPU, (size_t)most_entries * sizeof(void *), (void *)&collage->origin));
  collage->pattern      = (Pattern){.row_start = collage->row_start, .column = collage->column};
  collage->row_start[0] = collage->row_start[1] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends a row of another matrix to the open one, without the entries whose columns the list makes negative. */
static void CollageAdd(Collage *collage, const Excerpt *from, PetscInt row, Numbering columns)
{
  PetscInt *end = &collage->row_start[collage->pattern.rows + 1];

  for (PetscInt k = from->pattern.row_start[row]; k < from->pattern.row_start[row + 1]; k++) {
    const PetscInt column = NumberOf(columns, from->pattern.column[k]);

    if (column < 0) continue;
    collage->column[*end]     = column;
    collage->origin[(*end)++] = &from->values[k];
  }
}

static void CollageEndRow(Collage *collage)
{
  const PetscInt rows = ++collage->pattern.rows;

  collage->row_start[rows + 1] = collage->row_start[rows];
}

static void CollageUpdate(const Collage *collage)
{
  for (PetscInt k = 0; k < PatternEntries(&collage->pattern); k++) collage->values[k] = *collage->origin[k];
}

static PetscInt RowLength(const Excerpt *excerpt, PetscInt row)
{
  return excerpt->pattern.row_start[row + 1] - excerpt->pattern.row_start[row];
}

static PetscErrorCode PackAskedRows(TransferWork *work, const Operator *fine, const PetscInt asked[], PetscInt count)
{
  const Boundary *boundary = &work->boundary;
  Collage        *packed   = &work->seam.asked;
  PetscInt64      entries  = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt row = boundary->place[asked[k] - fine->rows->rstart];

    entries += RowLength(&boundary->pd, row) + RowLength(&boundary->po, row);
  }
  PetscCall(CollageBegin(work, count, entries, packed));
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt row = boundary->place[asked[k] - fine->rows->rstart];

    CollageAdd(packed, &boundary->pd, row, (Numbering){.shift = work->found->rstart});
    CollageAdd(packed, &boundary->po, row, (Numbering){.list = boundary->po_columns.global});
    CollageEndRow(packed);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateE(TransferWork *work, Local *e)
{
  const Boundary *boundary  = &work->boundary;
  Seam           *seam      = &work->seam;
  const Excerpt   parts[]   = {boundary->pd, boundary->po, {.pattern = seam->q.pattern, .values = seam->q.values}};
  const Numbering columns[] = {{.shift = work->found->rstart}, {.list = boundary->po_columns.global}, {0}};
  PetscInt64      entries   = 0;

  PetscFunctionBegin;
  for (size_t part = 0; part < PETSC_STATIC_ARRAY_LENGTH(parts); part++) entries += PatternEntries(&parts[part].pattern);
  PetscCall(CollageBegin(work, 2 * boundary->count + seam->q.pattern.rows, entries, &seam->e));
  for (size_t part = 0; part < PETSC_STATIC_ARRAY_LENGTH(parts); part++)
    for (PetscInt row = 0; row < parts[part].pattern.rows; row++) {
      CollageAdd(&seam->e, &parts[part], row, columns[part]);
      CollageEndRow(&seam->e);
    }
  PetscCall(LocalCreateCompact(&work->host, work->found, &seam->e.pattern, seam->e.values, &seam->columns, e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateH(TransferWork *work, PetscInt fine_rows, Local *h)
{
  const Boundary *boundary = &work->boundary;
  const Excerpt  *ad = &boundary->ad, *ao = &boundary->ao;
  const PetscInt  count = boundary->count, rows = work->seam.e.pattern.rows;
  Collage        *collage = &work->seam.h;
  PetscInt       *in_po;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, fine_rows, &in_po));
  for (PetscInt k = 0; k < PatternEntries(&ad->pattern); k++) in_po[ad->pattern.column[k]] = -1;
  for (PetscInt row = 0; row < count; row++)
    if (RowLength(&boundary->po, row) > 0) in_po[boundary->row[row]] = count + row;
  PetscCall(CollageBegin(work, rows, 3 * (PetscInt64)PatternEntries(&ad->pattern) + 2 * (PetscInt64)PatternEntries(&ao->pattern), collage));
  for (PetscInt k = 0; k < rows; k++) {
    const PetscInt row   = k < count ? k : k - count;
    const bool     of_pd = k < count, of_po = !of_pd && row < count && RowLength(&boundary->po, row) > 0;

    if (of_po) CollageAdd(collage, ad, row, (Numbering){.list = boundary->place});
    if (of_pd || of_po) {
      CollageAdd(collage, ad, row, (Numbering){.list = in_po});
      CollageAdd(collage, ao, row, (Numbering){.shift = 2 * count});
    }
    CollageEndRow(collage);
  }
  PoolRelease(&work->host, in_po);
  collage->pattern.columns = rows;
  PetscCall(LocalCreate(&work->host, &collage->pattern, collage->values, h));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyse(TransferWork *work, PetscInt fine_rows)
{
  Seam *seam = &work->seam;
  Local e, h;
  Csr   result;

  PetscFunctionBegin;
  PetscCall(CreateE(work, &e));
  PetscCall(CreateH(work, fine_rows, &h));
  PoolRelease(&work->host, work->boundary.place);
  PetscCall(WorkAnalyse(&work->host, ESSLA_PRODUCT_PTAP, h.core, e.core, &seam->term.product, &result));
  seam->term.rows = seam->term.columns = (Numbering){.list = seam->columns.global};
  seam->term.values                    = (PetscScalar *)result.value;
  PetscCall(WorkFetchPattern(work, ESSLA_DEVICE_CPU, &result, &seam->term.pattern));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The boundary, and the pattern of the seam's term. */
PetscErrorCode SeamCreate(TransferWork *work, Operator *fine)
{
  const PetscInt ghosts  = fine->blocks[REMOTE].columns;
  Pool          *host    = &work->host;
  Exchange       request = {0};
  PetscInt      *asked;

  PetscFunctionBegin;
  PetscCallAgreed(host, ExchangeCreate(host, &request));
  ExchangeAddress(&request, fine->rows, fine->ghost_columns, ghosts);
  PetscCall(ExchangeSendList(host, &request, fine->ghost_columns, &asked));
  PetscCall(BoundaryCreate(work, fine, asked, request.total));
  PetscCallAgreed(host, PackAskedRows(work, fine, asked, request.total));
  const Exchange reply = {request.rank, request.ranks, request.received, request.sent, ghosts};
  PetscCall(ShipmentCreate(host, &reply, &work->seam.asked.pattern, (Numbering){0}, &work->seam.q));
  PetscCallAgreed(host, Analyse(work, fine->rows->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. After BoundarySmooth(). */
PetscErrorCode SeamUpdateProlongator(const TransferWork *work)
{
  const Seam *seam = &work->seam;

  PetscFunctionBegin;
  CollageUpdate(&seam->asked);
  PetscCall(ShipmentSend(&work->host, &seam->q, seam->asked.values));
  CollageUpdate(&seam->e);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After BoundaryUpdate(). */
PetscErrorCode SeamMultiply(const TransferWork *work)
{
  CollageUpdate(&work->seam.h);
  return PoolCompute(&work->host, work->seam.term.product, NULL);
}
