/* The terms of a parallel step. A rank has the rows [Ad Ao] of A and [Bd Bo] of B, and fetches the rows Q of B that Ao refers to.
   Columns are renumbered compactly, in their global order, so rows stay sorted.

     A B  = Ad Bd + Ao Q + Ad Bo
     B'AB = [Bd Bo]' Ad [Bd Bo] + Q' H Q    Q also has the rank's own rows in which Ao has entries, and the square H holds Ao
     A'B  = [Ad Ao]' [Bd Bo]

   So the large Ad is never copied. But where Ao is large too, the terms would repeat much of each other's pattern. Then Q has all
   the rank's rows, H holds all of A, and their term is the only one. Each rank chooses for itself.
   The last two products have rows that belong to other ranks. Those are sent to their owners, who add them in the order of the ranks. */
#include "spgemm.h"

/* With more than one entry in this many off the diagonal block, a copy of A costs less than a second term. */
enum { ENTRIES_PER_GHOST = 5 };

/* A rank's own columns and the others that it uses, in order. */
typedef struct {
  PetscInt *global, count, first_own;
} Columns;

/* An operand's two blocks as one matrix. */
typedef struct {
  Local        local;
  Sum          sum;
  Piece        pieces[PARTS];
  PetscScalar *values; /* NULL if the diagonal block itself serves */
} Joined;

enum { INNER, HALO, CROSS };

struct Parallel {
  Joined  a, b;
  Columns q_columns;

  Placement    asked; /* the entries of B that ranks fetch */
  PetscScalar *packed;
  Shipment     fetched;
  Local        q, h;

  Shipment arrivals[MOST_TERMS];
};

static PetscErrorCode CreateColumns(Pool *pool, PetscLayout layout, const PetscInt used[], PetscInt count, Columns *columns)
{
  PetscInt ghosts = 0, lower = 0, *global;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, (size_t)count + (size_t)layout->n, &global));
  for (PetscInt k = 0; k < count; k++)
    if (used[k] < layout->rstart || used[k] >= layout->rend) global[ghosts++] = used[k];
  PetscCall(PetscSortRemoveDupsInt(&ghosts, global));
  while (lower < ghosts && global[lower] < layout->rstart) lower++;
  PetscCall(PetscArraymove(global + lower + layout->n, global + lower, ghosts - lower));
  for (PetscInt k = 0; k < layout->n; k++) global[lower + k] = layout->rstart + k;
  *columns = (Columns){global, ghosts + layout->n, lower};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From global numbers to those of `columns`. */
static PetscErrorCode Renumber(const Columns *columns, PetscLayout layout, const PetscInt global[], PetscInt count, PetscInt local[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    if (global[k] >= layout->rstart && global[k] < layout->rend) local[k] = columns->first_own + (global[k] - layout->rstart);
    else PetscCall(PetscFindInt(global[k], columns->count, columns->global, &local[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows follow `padding` empty ones. */
static PetscErrorCode Join(Pool *pool, const Operand *operand, PetscInt padding, const Numbering numbering[PARTS], Joined *joined)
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
  PetscCall(SumMerge(pool, sum));
  PoolRelease(pool, sum->row_start[OFF_DIAGONAL]);
  PetscCall(PoolHostArray(pool, sum->entries[DIAGONAL], &column));
  SumWriteColumns(sum, (PetscInt *[]){column, NULL});
  PetscCall(SumFinish(pool, sum));
  PetscCall(PoolDeviceArray(pool, sum->entries[DIAGONAL], &joined->values));
  PetscCall(LocalCreate(pool, &(Pattern){sum->rows, columns, sum->row_start[DIAGONAL], column}, joined->values, &joined->local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JoinInOrder(Pool *pool, const Operand *operand, PetscLayout layout, Columns *columns, Joined *joined)
{
  const PetscInt ghosts = operand->blocks[OFF_DIAGONAL].local.pattern.columns;
  PetscInt      *ghost_number;

  PetscFunctionBegin;
  PetscCall(CreateColumns(pool, layout, operand->ghosts, ghosts, columns));
  PetscCall(PoolHostArray(pool, ghosts, &ghost_number));
  PetscCall(Renumber(columns, layout, operand->ghosts, ghosts, ghost_number));
  PetscCall(Join(pool, operand, 0, (Numbering[]){{.shift = columns->first_own}, {.list = ghost_number}}, joined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of Q, ghosts first, and the rows of H. */
typedef struct {
  PetscBool whole;
  PetscInt *wanted, ghosts, own;
  PetscInt *boundary; /* the local rows in which Ao has entries */
} Halo;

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
  Parallel       *parallel = step->parallel;
  const Operand  *a        = &step->operands[0];
  const PetscBool square   = (PetscBool)(step->type == MATPRODUCT_PtAP);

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
static void PackEntries(const Operand *b, PetscInt first_column, int part, PetscInt begin, PetscInt end, Placement *placement,
                        PetscInt column[])
{
  const Numbering global = part == DIAGONAL ? (Numbering){.shift = first_column} : (Numbering){.list = b->ghosts};

  for (PetscInt k = begin; k < end; k++) column[placement->entries + k - begin] = NumberOf(global, b->blocks[part].local.pattern.column[k]);
  PlacementAppend(placement, part, begin, end - begin);
}

/* The rows of B that were asked for, one after another. */
static PetscErrorCode PackAskedRows(Step *step, Mat B, const PetscInt asked[], PetscInt count, Pattern *packed)
{
  const Operand *b   = &step->operands[1];
  const Pattern *own = &b->blocks[DIAGONAL].local.pattern, *other = &b->blocks[OFF_DIAGONAL].local.pattern;
  Placement     *placement = &step->parallel->asked;
  PetscInt64     entries   = 0;
  PetscInt      *row_start, *column;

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

static PetscErrorCode CreateQ(Pool *pool, Parallel *parallel, PetscLayout layout)
{
  Pattern       *pattern = &parallel->fetched.pattern;
  const PetscInt entries = PatternEntries(pattern);

  PetscFunctionBegin;
  PetscCall(CreateColumns(pool, layout, pattern->column, entries, &parallel->q_columns));
  PetscCall(Renumber(&parallel->q_columns, layout, pattern->column, entries, (PetscInt *)pattern->column));
  pattern->columns = parallel->q_columns.count;
  PetscCall(LocalCreate(pool, pattern, parallel->fetched.values, &parallel->q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Makes H and Q. */
static PetscErrorCode Fetch(Step *step, Mat B, Halo *halo)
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
  PetscCallAgreed(pool, CreateQ(pool, parallel, B->cmap));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every rank knows all the ranges, so they all come to the same verdict. */
static PetscErrorCode CheckSameLayout(MPI_Comm comm, PetscLayout left, const char what[], PetscLayout right)
{
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  for (PetscMPIInt rank = 0; rank < ranks; rank++)
    PetscCheck(left->range[rank + 1] == right->range[rank + 1], PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "The operands' local sizes are incompatible: on rank %d the first has %" PetscInt_FMT " %s, and the second %" PetscInt_FMT
               " rows",
               rank, left->range[rank + 1] - left->range[rank], what, right->range[rank + 1] - right->range[rank]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(Step *step, Mat A, Mat B)
{
  PetscFunctionBegin;
  if (step->type != MATPRODUCT_AtB) PetscCall(CheckSameLayout(step->pool.comm, A->cmap, "columns", B->rmap));
  if (step->type != MATPRODUCT_AB) PetscCall(CheckSameLayout(step->pool.comm, A->rmap, "rows", B->rmap));
  PetscCall(PoolHostArray(&step->pool, 1, &step->parallel));
  *step->parallel = (Parallel){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTerm(Step *step, int which, EsslaProductType type, const Local *left, const Local *right, Numbering rows,
                                 Numbering columns)
{
  step->terms[which] = (Term){.rows = rows, .columns = columns};
  return PoolCreateProduct(&step->pool, type, left->core, right->core, NULL, &step->terms[which].product);
}

static PetscErrorCode CreateTermsOfAB(Step *step, Mat B, const Halo *halo)
{
  const Parallel *parallel = step->parallel;
  const Local    *own      = &step->operands[0].blocks[DIAGONAL].local;
  const Operand  *b        = &step->operands[1];
  const Numbering all      = {0};

  PetscFunctionBegin;
  step->term_count = CROSS + 1;
  PetscCall(CreateTerm(step, HALO, ESSLA_PRODUCT_AB, &parallel->h, &parallel->q, (Numbering){.list = halo->boundary},
                       (Numbering){.list = parallel->q_columns.global}));
  if (halo->whole) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateTerm(step, INNER, ESSLA_PRODUCT_AB, own, &b->blocks[DIAGONAL].local, all, (Numbering){.shift = B->cmap->rstart}));
  step->terms[INNER].is_own = PETSC_TRUE;
  if (b->blocks[OFF_DIAGONAL].identity.entries > 0)
    PetscCall(CreateTerm(step, CROSS, ESSLA_PRODUCT_AB, own, &b->blocks[OFF_DIAGONAL].local, all, (Numbering){.list = b->ghosts}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTermsOfPtAP(Step *step, Mat P, const Halo *halo)
{
  Parallel       *parallel = step->parallel;
  const Numbering fetched  = {.list = parallel->q_columns.global};
  Columns         columns;

  PetscFunctionBegin;
  step->term_count = HALO + 1;
  PetscCall(CreateTerm(step, HALO, ESSLA_PRODUCT_PTAP, &parallel->h, &parallel->q, fetched, fetched));
  if (halo->whole) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(JoinInOrder(&step->pool, &step->operands[1], P->cmap, &columns, &parallel->b));
  const Numbering joined = {.list = columns.global};
  PetscCall(CreateTerm(step, INNER, ESSLA_PRODUCT_PTAP, &step->operands[0].blocks[DIAGONAL].local, &parallel->b.local, joined, joined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTermOfAtB(Step *step, Mat A, Mat B)
{
  Parallel *parallel = step->parallel;
  Columns   rows, columns;

  PetscFunctionBegin;
  step->term_count = INNER + 1;
  PetscCall(JoinInOrder(&step->pool, &step->operands[0], A->cmap, &rows, &parallel->a));
  PetscCall(JoinInOrder(&step->pool, &step->operands[1], B->cmap, &columns, &parallel->b));
  PetscCall(CreateTerm(step, INNER, ESSLA_PRODUCT_ATB, &parallel->a.local, &parallel->b.local, (Numbering){.list = rows.global},
                       (Numbering){.list = columns.global}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. All ranks have the same number of terms, though some may have no product. */
PetscErrorCode ParallelCreateTerms(Step *step, const Mat operands[])
{
  const Block     *a     = step->operands[0].blocks;
  const PetscInt64 outer = a[OFF_DIAGONAL].identity.entries;
  Halo             halo  = {.whole = (PetscBool)(outer * ENTRIES_PER_GHOST > a[DIAGONAL].identity.entries + outer)};
  Mat              A = operands[0], B = operands[1];

  PetscFunctionBegin;
  PetscCallAgreed(&step->pool, Begin(step, A, B));
  if (step->type == MATPRODUCT_AtB) {
    PetscCallAgreed(&step->pool, CreateTermOfAtB(step, A, B));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Fetch(step, B, &halo));
  PetscCallAgreed(&step->pool, step->type == MATPRODUCT_AB ? CreateTermsOfAB(step, B, &halo) : CreateTermsOfPtAP(step, B, &halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Makes the two matrices whose product is this rank's rows of A B. */
PetscErrorCode ParallelFetchWhole(Step *step, const Mat operands[])
{
  PetscFunctionBegin;
  PetscCallAgreed(&step->pool, Begin(step, operands[0], operands[1]));
  PetscCall(Fetch(step, operands[1], &(Halo){.whole = PETSC_TRUE}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ParallelGetWholeFactors(const Step *step, EsslaMatrix **left, EsslaMatrix **right)
{
  *left  = step->parallel->h.core;
  *right = step->parallel->q.core;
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

/* Some rows of a pattern, whose numbers are `rows`, as a piece of the rank's result. */
static void AddPiece(Sum *sum, const Pattern *pattern, const PetscScalar *values, const PetscInt rows[], PetscInt first, PetscInt count,
                     Numbering columns, PetscLayout layout)
{
  if (pattern->row_start[first + count] == pattern->row_start[first]) return;
  sum->pieces[sum->piece_count++] = (Piece){.pattern = {count, pattern->columns, pattern->row_start + first, pattern->column},
                                            .rows    = {rows + first, -layout->rstart},
                                            .columns = columns,
                                            .values  = values};
}

/* Collective. Adds the rows of a term that this rank owns to the sum, and then those that the others send it. */
static PetscErrorCode CollectTerm(Step *step, const Term *term, PetscLayout layout, Shipment *arrival)
{
  Pool     *pool = &step->pool;
  Exchange  rows = {0};
  PetscInt *received;

  PetscFunctionBegin;
  PetscCallAgreed(pool, ExchangeCreate(pool, &rows));
  ExchangeAddress(&rows, layout, term->rows.list, term->pattern.rows);
  PetscCall(ExchangeSendList(pool, &rows, term->rows.list, &received));
  PetscCall(ShipmentCreate(pool, &rows, &term->pattern, term->columns, arrival));
  if (term->product)
    AddPiece(&step->sum, &term->pattern, term->values, term->rows.list, rows.sent.offset[rows.rank], layout->n, term->columns, layout);
  for (PetscMPIInt from = 0; from < rows.ranks; from++)
    AddPiece(&step->sum, &arrival->pattern, arrival->values, received, rows.received.offset[from], rows.received.count[from],
             (Numbering){0}, layout);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode ParallelCollectPieces(Step *step, Mat C)
{
  PetscFunctionBegin;
  for (int k = 0; k < step->term_count; k++) PetscCall(CollectTerm(step, &step->terms[k], C->rmap, &step->parallel->arrivals[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode ParallelSendTerms(Step *step)
{
  PetscFunctionBegin;
  for (int k = 0; k < step->term_count; k++) PetscCall(ShipmentSend(&step->pool, &step->parallel->arrivals[k], step->terms[k].values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
