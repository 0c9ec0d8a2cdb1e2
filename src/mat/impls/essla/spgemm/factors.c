/* Making the factors of a parallel step's terms from the operands' blocks, and keeping their values current. */
#include "parallel.h"

/* The rows follow `padding` empty ones. */
static PetscErrorCode Join(Pool *pool, const SparseOperand *operand, PetscInt padding, const Numbering numbering[PARTS], Joined *joined)
{
  const Pattern *own = &operand->blocks[DIAGONAL].local.pattern, *other = &operand->blocks[OFF_DIAGONAL].local.pattern;
  const PetscInt columns = own->columns + other->columns;
  PetscInt      *column;

  PetscFunctionBegin;
  if (other->columns == 0) {
    joined->local = operand->blocks[DIAGONAL].local;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (int part = 0; part < PARTS; part++) {
    const Local *block = &operand->blocks[part].local;

    joined->pieces[part] = (Piece){.pattern = block->pattern, .rows.shift = padding, .columns = numbering[part], .values = block->values};
  }
  Sum *sum = &joined->sum;
  *sum     = (Sum){.rows = padding + own->rows, .end_column = columns, .pieces = joined->pieces, .piece_count = PARTS};
  if (padding == 0) sum->bulk = &joined->pieces[DIAGONAL];
  PetscCall(SumMerge(pool, sum));
  PoolRelease(pool, sum->row_start[OFF_DIAGONAL]);
  PetscCall(PoolHostArray(pool, sum->entries[DIAGONAL], &column));
  SumWriteColumns(sum, (PetscInt *[]){column, NULL});
  PetscCall(SumFinish(pool, sum));
  PetscCall(PoolDeviceArray(pool, sum->entries[DIAGONAL], &joined->values));
  PetscCall(LocalCreate(pool, &(Pattern){sum->rows, columns, sum->row_start[DIAGONAL], column}, joined->values, &joined->local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JoinInOrder(Pool *pool, const SparseOperand *operand, PetscLayout layout, Columns *columns, Joined *joined)
{
  const PetscInt ghosts = operand->blocks[OFF_DIAGONAL].local.pattern.columns;
  PetscInt      *ghost_number;

  PetscFunctionBegin;
  PetscCall(ColumnsCreate(pool, layout->rstart, layout->rend, operand->ghosts, ghosts, columns));
  PetscCall(PoolHostArray(pool, ghosts, &ghost_number));
  PetscCall(ColumnsRenumber(columns, operand->ghosts, ghosts, ghost_number));
  PetscCall(Join(pool, operand, 0, (Numbering[]){{.shift = columns->first_own}, {.list = ghost_number}}, joined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* H as Ao's own arrays, without their empty rows. */
static PetscErrorCode CreateBoundary(Pool *pool, const Local *outer, PetscBool square, Halo *halo, Local *h)
{
  const PetscInt *start = outer->pattern.row_start, padding = square ? halo->ghosts : 0;
  PetscInt       *row_start, count                          = 0;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, outer->pattern.rows, &halo->boundary));
  PetscCall(PoolHostArray(pool, padding + outer->pattern.rows + 1, &row_start));
  PetscCall(PetscArrayzero(row_start, padding + 1));
  for (PetscInt row = 0; row < outer->pattern.rows; row++) {
    if (start[row] == start[row + 1]) continue;
    halo->boundary[count++]    = row;
    row_start[padding + count] = start[row + 1];
  }
  halo->own = square ? count : 0;
  PetscCall(LocalCreate(pool, &(Pattern){padding + count, halo->ghosts + halo->own, row_start, outer->pattern.column}, outer->values, h));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateHalo(Step *step, PetscLayout inner, Halo *halo, Exchange *request)
{
  Parallel            *parallel = step->parallel;
  const SparseOperand *a        = &step->operands[0];
  const PetscBool      square   = (PetscBool)(step->type == MATPRODUCT_PtAP);

  PetscFunctionBegin;
  halo->ghosts = a->blocks[OFF_DIAGONAL].local.pattern.columns;
  if (halo->whole) {
    PetscCall(Join(&step->pool, a, square ? halo->ghosts : 0, (Numbering[]){{.shift = halo->ghosts}, {0}}, &parallel->a));
    parallel->h = parallel->a.local;
    halo->own   = inner->n;
  } else PetscCall(CreateBoundary(&step->pool, &a->blocks[OFF_DIAGONAL].local, square, halo, &parallel->h));
  PetscCall(PoolHostArray(&step->pool, halo->ghosts + halo->own, &halo->wanted));
  PetscCall(PetscArraycpy(halo->wanted, a->ghosts, halo->ghosts));
  for (PetscInt k = 0; k < halo->own; k++) halo->wanted[halo->ghosts + k] = NumberOf((Numbering){halo->boundary, inner->rstart}, k);
  PetscCall(ExchangeCreate(&step->pool, request));
  ExchangeAddress(request, inner, halo->wanted, halo->ghosts);
  request->sent.offset[request->rank] = halo->ghosts;
  request->sent.count[request->rank]  = halo->own;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends some entries of one of B's blocks, with their global columns. */
static void PackEntries(const SparseOperand *b, PetscInt first_column, int part, PetscInt begin, PetscInt end, Placement *placement,
                        PetscInt column[])
{
  const Numbering global = part == DIAGONAL ? (Numbering){.shift = first_column} : (Numbering){.list = b->ghosts};

  for (PetscInt k = begin; k < end; k++) column[placement->entries + k - begin] = NumberOf(global, b->blocks[part].local.pattern.column[k]);
  PlacementAppend(placement, part, begin, end - begin);
}

/* The rows of B that were asked for, one after another. */
static PetscErrorCode PackAskedRows(Step *step, Mat B, const PetscInt asked[], PetscInt count, Pattern *packed)
{
  const SparseOperand *b   = &step->operands[1];
  const Pattern       *own = &b->blocks[DIAGONAL].local.pattern, *other = &b->blocks[OFF_DIAGONAL].local.pattern;
  Placement           *placement = &step->parallel->asked;
  PetscInt64           entries   = 0;
  PetscInt            *row_start, *column;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt row = asked[k] - B->rmap->rstart;
    entries += own->row_start[row + 1] - own->row_start[row] + other->row_start[row + 1] - other->row_start[row];
  }
  PetscCheck(entries <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP, "ESSLA: a rank would send more entries than 32-bit indices can count");
  PetscCall(PoolHostArray(&step->pool, count + 1, &row_start));
  PetscCall(PoolHostArray(&step->pool, entries, &column));
  PetscCall(PoolHostArray(&step->pool, entries, &placement->runs));
  PetscCall(PoolDeviceArray(&step->pool, entries, &step->parallel->packed));
  row_start[0] = 0;
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt row = asked[k] - B->rmap->rstart, first = B->cmap->rstart, end = other->row_start[row + 1];
    PetscInt       upper = other->row_start[row];

    while (upper < end && b->ghosts[other->column[upper]] < first) upper++;
    PackEntries(b, first, OFF_DIAGONAL, other->row_start[row], upper, placement, column);
    PackEntries(b, first, DIAGONAL, own->row_start[row], own->row_start[row + 1], placement, column);
    PackEntries(b, first, OFF_DIAGONAL, upper, end, placement, column);
    row_start[k + 1] = placement->entries;
  }
  PetscCall(PlacementFinish(&step->pool, placement, (PetscInt[]){PatternEntries(own), PatternEntries(other)}));
  *packed = (Pattern){count, B->cmap->N, row_start, column};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Makes H and Q. */
PetscErrorCode FetchRows(Step *step, Mat B, Halo *halo)
{
  Pool     *pool     = &step->pool;
  Parallel *parallel = step->parallel;
  Exchange  request  = {0};
  Pattern   packed   = {0};
  PetscInt *asked;

  PetscFunctionBegin;
  PetscCallAgreed(pool, CreateHalo(step, B->rmap, halo, &request));
  PetscCall(ExchangeSendList(pool, &request, halo->wanted, &asked));
  PetscCallAgreed(pool, PackAskedRows(step, B, asked, request.total, &packed));
  const Exchange reply = {request.rank, request.ranks, request.received, request.sent, halo->ghosts + halo->own};
  PetscCall(ShipmentCreate(pool, &reply, &packed, (Numbering){0}, &parallel->fetched));
  PoolRelease(pool, packed.column);
  PoolRelease(pool, packed.row_start);
  PoolRelease(pool, asked);
  PoolRelease(pool, halo->wanted);
  PetscCallAgreed(
      pool, LocalCreateCompact(pool, B->cmap, &parallel->fetched.pattern, parallel->fetched.values, &parallel->q_columns, &parallel->q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateOwnFactors(const Step *step)
{
  const Block    *b        = step->operands[1].blocks;
  const Parallel *parallel = step->parallel;

  PetscFunctionBegin;
  if (parallel->a.values) PetscCall(SumAdd(&step->pool, &parallel->a.sum, (PetscScalar *[]){parallel->a.values, NULL}));
  if (parallel->b.values) PetscCall(SumAdd(&step->pool, &parallel->b.sum, (PetscScalar *[]){parallel->b.values, NULL}));
  if (parallel->packed)
    PetscCall(PlacementGather(&step->pool, &parallel->asked,
                              (const PetscScalar *[]){b[DIAGONAL].local.values, b[OFF_DIAGONAL].local.values}, parallel->packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Gives the terms' factors the operands' current values. */
PetscErrorCode ParallelUpdateFactors(Step *step)
{
  PetscFunctionBegin;
  PetscCallAgreed(&step->pool, UpdateOwnFactors(step));
  if (step->type != MATPRODUCT_AtB) PetscCall(ShipmentSend(&step->pool, &step->parallel->fetched, step->parallel->packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
