/* Sparse times sparse. A MatProduct is one or two steps, and each step is a sum of terms that the core multiplies.
   Patterns are worked on at the host, where PETSc has them anyway. Values stay on the product's device.

   offer.c     which products ESSLA takes       pool.c       what a step holds; device.c has its GPU side
   phases.c    MatProduct's phases              local.c      PETSc's blocks as the core's matrices
   step.c      the two phases of a step         result.c     filling the result
   parallel.c  the terms of a parallel step     exchange.c   rows that pass between ranks
   factors.c   the matrices of those terms      sum.c        merging patterns; placement.c moves their values
   predict.c   the size of a product            columns.c    compact numbers for global columns
   forecast.c  its time */
#pragma once
#include "../esslaimpl.h"

/* pool.c */

typedef struct Holding Holding;

/* Owns all that a step makes, so that one call frees it after a failure too. */
typedef struct {
  MPI_Comm    comm;
  EsslaDevice device;
  PetscInt64  settings[SETTINGS];
  Holding    *held;
} Pool;

PetscErrorCode IndicesFetch(EsslaDevice from, size_t count, const int32_t indices[], PetscInt fetched[]);
PetscErrorCode PoolAllocate(Pool *pool, EsslaDevice device, size_t bytes, void *pointer);
/* From the core's indices to PETSc's, on the host, and back, on the pool's device. Where both can read one array, they share it. */
PetscErrorCode PoolFetchIndices(Pool *pool, EsslaDevice from, PetscInt count, const int32_t indices[], const PetscInt **fetched);
PetscErrorCode PoolSendIndices(Pool *pool, PetscInt count, const PetscInt indices[], const int32_t **sent);
PetscErrorCode PoolCreateCore(Pool *pool, const Csr *csr, EsslaMatrix **matrix);
PetscErrorCode PoolCreateMatrix(Pool *pool, const MatESSLAArrays *arrays, EsslaMatrix **matrix);
PetscErrorCode PoolCreateProduct(Pool *pool, EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaMatrix *c, EsslaProduct **product);
PetscErrorCode PoolRefresh(const Pool *pool);
PetscErrorCode PoolCompute(const Pool *pool, EsslaProduct *product, PetscScalar *values);
void           PoolRelease(Pool *pool, const void *object);
void           PoolClear(Pool *pool);

#define PoolHostArray(pool, count, pointer)   PoolAllocate(pool, ESSLA_DEVICE_CPU, (size_t)(count) * sizeof **(pointer), pointer)
#define PoolDeviceArray(pool, count, pointer) PoolAllocate(pool, (pool)->device, (size_t)(count) * sizeof **(pointer), pointer)

/* device.c */

void          *DeviceStream(void);
PetscErrorCode DeviceCopyWithin(void *to, const void *from, size_t bytes);
PetscBool      DevicePin(void *host, size_t bytes);
void           DeviceUnpin(void *host);
PetscErrorCode DeviceZero(void *memory, size_t bytes);
PetscErrorCode DeviceOpenValues(Mat block, PetscScalar **values);
PetscErrorCode DeviceCloseValues(Mat block, PetscScalar **values);
PetscErrorCode DeviceCompute(EsslaProduct *product, PetscScalar *values, PetscLogDouble flops);
PetscErrorCode DeviceUploadPattern(Mat block);

/* local.c */

/* On the host. */
typedef struct {
  PetscInt        rows, columns;
  const PetscInt *row_start, *column;
} Pattern;

static inline PetscInt PatternEntries(const Pattern *pattern)
{
  return pattern->row_start[pattern->rows] - pattern->row_start[0];
}

/* A matrix of one rank. Its values are on the pool's device. */
typedef struct {
  Pattern            pattern;
  const PetscScalar *values;
  EsslaMatrix       *core;
} Local;

/* A step that was built on a block serves for as long as this stays the same. */
typedef struct {
  PetscObjectId    id;
  PetscObjectState nonzerostate;
  Pattern          pattern;
  PetscInt         entries;
  PetscInt64       origins; /* PETSc refills a submatrix with another pattern, and tells nobody */
} Identity;

typedef struct {
  Local          local;
  Identity       identity;
  MatESSLAArrays arrays;  /* where PETSc has them */
  PetscScalar   *staging; /* for a host block of a product on the GPU */
} Block;

enum { DIAGONAL, OFF_DIAGONAL, PARTS };

typedef struct {
  Block           blocks[PARTS]; /* a sequential matrix has only the first */
  const PetscInt *ghosts;        /* the global columns of the second */
} SparseOperand;

PetscErrorCode PatternOfBlock(Mat block, Pattern *pattern);
PetscErrorCode IdentityOfBlock(Mat block, Identity *identity);
PetscErrorCode IdentityCheck(Mat block, const Identity *identity, PetscBool *changed);
PetscErrorCode LocalCreate(Pool *pool, const Pattern *pattern, const PetscScalar *values, Local *local);
PetscErrorCode OperandCreate(Pool *pool, Mat A, SparseOperand *operand);
PetscErrorCode OperandCheck(const Pool *pool, Mat A, const SparseOperand *operand, PetscBool *changed);
PetscErrorCode OperandStage(const SparseOperand *operand);

/* placement.c */

typedef struct {
  int32_t  start;
  uint32_t length : 31, part : 1;
} Run;

/* Where the consecutive entries of one array lie in one or two others. Rows that pass through unchanged join into long runs. */
typedef struct {
  Run         *runs;
  PetscInt     run_count, entries;
  EsslaMatrix *selection[PARTS]; /* the same for the GPU: a row for each entry, with a one at its place */
} Placement;

static inline void PlacementAppend(Placement *placement, int part, PetscInt start, PetscInt length)
{
  Run *next = placement->runs + placement->run_count;

  if (length == 0) return;
  placement->entries += length;
  if (placement->run_count > 0 && next[-1].part == part && next[-1].start + (PetscInt)next[-1].length == start) {
    next[-1].length += length;
    return;
  }
  *next = (Run){.start = start, .length = length, .part = part};
  placement->run_count++;
}

PetscErrorCode PlacementFinish(Pool *pool, Placement *placement, const PetscInt sizes[PARTS]);
PetscErrorCode PlacementGather(const Pool *pool, const Placement *placement, const PetscScalar *const from[PARTS], PetscScalar *to);
void           PlacementSpread(const Placement *placement, PetscInt size, PetscScalar *values);
PetscErrorCode PlacementAdd(const Pool *pool, const Placement *placement, const PetscScalar *from, PetscScalar *const to[PARTS]);

/* sum.c */

/* An increasing map of rows or columns. */
typedef struct {
  const PetscInt *list; /* NULL for the identity */
  PetscInt        shift;
} Numbering;

static inline PetscInt NumberOf(Numbering numbering, PetscInt k)
{
  return (numbering.list ? numbering.list[k] : k) + numbering.shift;
}

typedef struct {
  Pattern            pattern; /* its first row need not start at 0 */
  Numbering          rows, columns;
  const PetscScalar *values; /* NULL if it only adds to the pattern, or is computed in place */
  Placement          placement;
  PetscInt           next_row;
} Piece;

/* Pieces added up in their order. The columns from `first_column` up to `end_column` form the first part, and count from 0 there. */
typedef struct {
  PetscInt  rows, first_column, end_column;
  Piece    *pieces;
  int       piece_count;
  Piece    *bulk;     /* one that has the sum's own rows, and lies within the first part; or NULL */
  PetscBool in_place; /* the bulk's values are put at the start of the first part's, on the CPU */
  PetscInt *row_start[PARTS], entries[PARTS];
} Sum;

PetscErrorCode SumMerge(Pool *pool, Sum *sum);
void           SumWriteColumns(const Sum *sum, PetscInt *const to[PARTS]);
PetscErrorCode SumFinish(Pool *pool, Sum *sum);
PetscErrorCode SumAdd(const Pool *pool, const Sum *sum, PetscScalar *const to[PARTS]);

/* exchange.c */

typedef struct {
  PetscMPIInt *count, *offset; /* by rank */
} Slices;

/* What arrives is in the order of the ranks, except that a rank's own share comes last. */
typedef struct {
  PetscMPIInt rank, ranks;
  Slices      sent, received;
  PetscInt    total; /* received */
} Exchange;

/* Rows of a matrix, sent once with their columns and then with each set of values. */
typedef struct {
  Exchange     entries;
  Pattern      pattern; /* as received, with global columns */
  PetscScalar *values;
  PetscScalar *outbox, *inbox; /* on the host, for the GPU's values */
} Shipment;

PetscErrorCode ExchangeCreate(Pool *pool, Exchange *exchange);
void           ExchangeAddress(Exchange *exchange, PetscLayout layout, const PetscInt sorted[], PetscInt count);
PetscErrorCode ExchangeSend(const Pool *pool, const Exchange *exchange, MPI_Datatype type, const void *from, void *to);
PetscErrorCode ExchangeSendList(Pool *pool, Exchange *exchange, const PetscInt list[], PetscInt **received);
PetscErrorCode ShipmentCreate(Pool *pool, const Exchange *rows, const Pattern *from, Numbering columns, Shipment *shipment);
PetscErrorCode ShipmentSend(const Pool *pool, const Shipment *shipment, const PetscScalar *values);

/* For a call that one rank makes alone, before one that they make together. */
#define PetscCallAgreed(pool, call) PetscCall(MatESSLAAgree((pool)->comm, call))

/* step.c */

/* A product that the core forms on one rank, and where it belongs in the result. */
typedef struct {
  EsslaProduct *product;
  EsslaMatrix  *left, *right; /* of a parallel step's product */
  Numbering     rows;         /* global if some are other ranks', else the rank's own */
  Numbering     columns;      /* global */
  Pattern       pattern;
  PetscScalar  *values;
  PetscBool     is_own; /* all its rows and columns are the rank's own; only the first term's can be */
} Term;

enum { MOST_TERMS = 3 };

typedef struct Parallel Parallel;

typedef struct {
  Pool           pool;
  MatProductType type;
  PetscBool      analysed;      /* to the end */
  PetscBool      keeps_pattern; /* the result has one already, which may only grow */
  int            operand_count, term_count;
  SparseOperand  operands[3];
  Term           terms[MOST_TERMS];
  Parallel      *parallel; /* NULL if sequential */
  Sum            sum;      /* has no pieces if the one term is written straight into the result */
  Identity       result[PARTS];
  PetscScalar   *staging[PARTS]; /* for a host result of a product on the GPU */
} Step;

static inline int OperandCount(MatProductType type)
{
  return type == MATPRODUCT_ABC ? 3 : 2;
}

PetscErrorCode StepBegin(Step *step, const Mat operands[]);
PetscErrorCode StepAnalyse(Step *step, const Mat operands[], Mat C);
PetscErrorCode StepCompute(Step *step, const Mat operands[], Mat C, PetscBool *analysed_again);

/* parallel.c */
PetscErrorCode ParallelCreateTerms(Step *step, const Mat operands[]);
PetscErrorCode ParallelCollectTerm(Pool *pool, const Term *term, PetscLayout layout, Shipment *arrival, Sum *sum);
PetscErrorCode ParallelCollectPieces(Step *step, Mat C);
PetscErrorCode ParallelSendTerms(Step *step);
PetscErrorCode ParallelFetchWhole(Step *step, const Mat operands[]);
void           ParallelGetWholeFactors(const Step *step, EsslaMatrix **left, EsslaMatrix **right);

/* columns.c */

/* A rank's own columns and the others that it uses, in order. */
typedef struct {
  PetscInt *global, count, first_own;
  PetscInt  own_start, own_end; /* global */
} Columns;

PetscErrorCode ColumnsCreate(Pool *pool, PetscInt own_start, PetscInt own_end, const PetscInt used[], PetscInt count, Columns *columns);
PetscErrorCode ColumnsRenumber(const Columns *columns, const PetscInt global[], PetscInt count, PetscInt local[]);
PetscErrorCode LocalCreateCompact(Pool *pool, PetscLayout layout, Pattern *pattern, const PetscScalar *values, Columns *columns,
                                  Local *local);

/* factors.c */
PetscErrorCode ParallelUpdateFactors(Step *step);

/* result.c */
PetscErrorCode ResultCheckSizes(MatProductType type, const Mat operands[], Mat C);
PetscErrorCode ResultSetUp(MatProductType type, const Mat operands[], Mat C);
bool           ResultOfferRoom(void *matrix, int64_t capacity, int32_t **column, double **value);
PetscErrorCode ResultAssemblePattern(Mat C);
PetscErrorCode ResultFromTerm(Pool *pool, const Pattern *pattern, const int32_t column[], Mat C);
PetscErrorCode ResultFromSum(Pool *pool, const Sum *sum, Mat C);
PetscErrorCode ResultOpen(Step *step, Mat C, PetscScalar *values[PARTS]);
PetscErrorCode ResultClose(const Step *step, Mat C, PetscScalar *values[PARTS]);

/* predict.c */
PetscErrorCode StepCheckFitsNode(const Step *step, Mat C);

/* phases.c */
PetscErrorCode MatProductSymbolic_ESSLA_Sparse(Mat C);
PetscErrorCode MatESSLAGetProductSettings(MatProductType type, const Mat operands[], PetscInt64 settings[]);
