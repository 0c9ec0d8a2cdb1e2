/* The terms of a parallel step. A rank has the rows [Ad Ao] of A and [Bd Bo] of B, and fetches the rows Q of B that Ao refers to.
   Columns are renumbered compactly, in their global order, so rows stay sorted.

     A B  = Ad Bd + Ao Q + Ad Bo
     B'AB = [Bd Bo]' Ad [Bd Bo] + Q' H Q    Q also has the rank's own rows in which Ao has entries, and the square H holds Ao
     A'B  = [Ad Ao]' [Bd Bo]

   So the large Ad is never copied. But where Ao is large too, the terms would repeat much of each other's pattern. Then Q has all
   the rank's rows, H holds all of A, and their term is the only one. Each rank chooses for itself.
   The last two products have rows that belong to other ranks. Those are sent to their owners, who add them in the order of the ranks. */
#include "parallel.h"

/* With more than one entry in this many off the diagonal block, a copy of A costs less than a second term. */
enum { ENTRIES_PER_GHOST = 5 };

enum { INNER, HALO, CROSS };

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
  step->terms[which] = (Term){.left = left->core, .right = right->core, .rows = rows, .columns = columns};
  return PoolCreateProduct(&step->pool, type, left->core, right->core, NULL, &step->terms[which].product);
}

static PetscErrorCode CreateTermsOfAB(Step *step, Mat B, const Halo *halo)
{
  const Parallel      *parallel = step->parallel;
  const Local         *own      = &step->operands[0].blocks[DIAGONAL].local;
  const SparseOperand *b        = &step->operands[1];
  const Numbering      all      = {0};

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
  PetscCall(FetchRows(step, B, &halo));
  PetscCallAgreed(&step->pool, step->type == MATPRODUCT_AB ? CreateTermsOfAB(step, B, &halo) : CreateTermsOfPtAP(step, B, &halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Makes the two matrices whose product is this rank's rows of A B. */
PetscErrorCode ParallelFetchWhole(Step *step, const Mat operands[])
{
  PetscFunctionBegin;
  PetscCallAgreed(&step->pool, Begin(step, operands[0], operands[1]));
  PetscCall(FetchRows(step, operands[1], &(Halo){.whole = PETSC_TRUE}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ParallelGetWholeFactors(const Step *step, EsslaMatrix **left, EsslaMatrix **right)
{
  *left  = step->parallel->h.core;
  *right = step->parallel->q.core;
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
PetscErrorCode ParallelCollectTerm(Pool *pool, const Term *term, PetscLayout layout, Shipment *arrival, Sum *sum)
{
  Exchange  rows = {0};
  PetscInt *received;

  PetscFunctionBegin;
  PetscCallAgreed(pool, ExchangeCreate(pool, &rows));
  ExchangeAddress(&rows, layout, term->rows.list, term->pattern.rows);
  PetscCall(ExchangeSendList(pool, &rows, term->rows.list, &received));
  PetscCall(ShipmentCreate(pool, &rows, &term->pattern, term->columns, arrival));
  const PetscInt first = rows.sent.offset[rows.rank],
                 end   = rows.rank + 1 < rows.ranks ? rows.sent.offset[rows.rank + 1] : term->pattern.rows;
  AddPiece(sum, &term->pattern, term->values, term->rows.list, first, end - first, term->columns, layout);
  for (PetscMPIInt from = 0; from < rows.ranks; from++)
    AddPiece(sum, &arrival->pattern, arrival->values, received, rows.received.offset[from], rows.received.count[from], (Numbering){0},
             layout);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode ParallelCollectPieces(Step *step, Mat C)
{
  PetscFunctionBegin;
  for (int k = 0; k < step->term_count; k++)
    PetscCall(ParallelCollectTerm(&step->pool, &step->terms[k], C->rmap, &step->parallel->arrivals[k], &step->sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode ParallelSendTerms(Step *step)
{
  PetscFunctionBegin;
  for (int k = 0; k < step->term_count; k++) PetscCall(ShipmentSend(&step->pool, &step->parallel->arrivals[k], step->terms[k].values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
