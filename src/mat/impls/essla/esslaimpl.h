/* MATESSLA is an AIJ matrix of PETSc's with some of its operations replaced. PETSc keeps owning the CSR arrays.

   package.c           shared state              context.c   a matrix's settings, and its EsslaMatrix kept current
   parent.c            the four AIJ types        mult.c      the products; cuda.c has their GPU side
   install.c           replacing operations      derive.c    blocks, duplicates and submatrices
   create.c, park.c    MatSetType()              product.c   MatProduct, with dense.c; it goes on to spmm/, spgemm/ and spamm/
   convert.c           MatConvert()              options.c, settings.c, product_settings.c, query.c, view.c, summary.c, threads.c
   model.c             forecasts and profiles    indices.c   64-bit indices
   agree.c             a failure on one rank     attach.c    ESSLA's data on a matrix */
#pragma once
#include <petscessla.h>
#include "agree.h"
#include "buffer.h"
#include "core/observer.h"
#include "indices.h"

/* These names only ever select a constructor: a matrix on the GPU is called aijcusparse, as PETSc's GPU code demands.
   They begin with that name so that MatSetType() converts an assembled matrix rather than destroy it. */
#define MATSEQAIJESSLACUDA "seqaijcusparseessla"
#define MATMPIAIJESSLACUDA "mpiaijcusparseessla"

#define PetscCallESSLA(call)                                                                                                               \
  do {                                                                                                                                     \
    const EsslaStatus status_ = (call);                                                                                                    \
    PetscCheck(status_ == ESSLA_OK, PETSC_COMM_SELF, PetscESSLAErrorCode(status_), "ESSLA: %s", essla_last_error());                       \
  } while (0)

typedef PetscErrorCode MatESSLAMethod(Mat);
typedef PetscErrorCode MatESSLAConverter(Mat, MatType, MatReuse, Mat *);

/* The names under which PETSc looks up the products of a sequential AIJ matrix: either side of either dense type. */
enum { DENSE_PAIRINGS = 4 };

/* One of PETSc's types that ESSLA builds on. */
typedef struct {
  MatType            name;
  PetscBool          parallel;
  EsslaDevice        device;
  MatESSLAMethod    *destroy_hook;
  MatESSLAMethod    *create; /* PETSc's own, like the rest. NULL if this PETSc lacks the type. */
  PetscBool          probed;
  struct _MatOps     ops;
  MatESSLAMethod    *retrieve_values;
  MatESSLAConverter *convert_to_cuda;
  MatESSLAMethod    *dense_products[DENSE_PAIRINGS];
} MatESSLAParent;

static inline const char *MatESSLAToCUDAName(const MatESSLAParent *parent)
{
  return parent->parallel ? "MatConvert_mpiaij_mpiaijcusparse_C" : "MatConvert_seqaij_seqaijcusparse_C";
}

/* Of an AIJ matrix. One on a single rank can be mpiaij too. */
static inline PetscBool MatESSLAIsParallel(Mat A)
{
  return (PetscBool)(strncmp(((PetscObject)A)->type_name, "mpi", 3) == 0);
}

static inline PetscBool MatESSLAIsDense(Mat A)
{
  MatType name = ((PetscObject)A)->type_name;

  return (PetscBool)(name && (strstr(name, MATSEQDENSE) == name || strstr(name, MATMPIDENSE) == name));
}

/* For values that were overwritten in place. */
static inline void MatESSLAForgetSymmetry(Mat A)
{
  if (!A->symmetry_eternal) A->symmetric = A->hermitian = PETSC_BOOL3_UNKNOWN;
  if (!A->spd_eternal) A->spd = PETSC_BOOL3_UNKNOWN;
}

typedef enum {
  SETTING_PACK,
  SETTING_ISA,
  SETTING_KERNEL,
  SETTING_THREADS,
  SETTING_REORDER,
  SETTING_EXPECTED_PRODUCTS,
  SETTING_PANEL_ROWS,
  SETTING_PASS_COLUMNS,
  SETTING_ACCUMULATOR,
  SETTING_WORKSPACE_LIMIT,
  SETTING_PRECISION,
  SETTING_TOLERANCE,
  SETTING_PRODUCT_FORMAT,
  SETTING_SPAMM_GOAL, /* these two share their options */
  SETTING_SPAMM_VALUE,
  SETTINGS
} MatESSLASetting;

/* Settings are integers, so a real one keeps its bits in one. */
typedef union {
  PetscInt64 setting;
  double     real;
} MatESSLAReal;

typedef struct {
  PetscObjectId    id;
  PetscObjectState state;
} MatESSLAStamp;

typedef struct MatESSLADenseWork MatESSLADenseWork;

/* Holds no pointer to its matrix, since MatHeaderMerge() and MatHeaderReplace() move it to another. */
typedef struct {
  PetscInt64 settings[SETTINGS];
  PetscBool  settings_applied; /* to the core, or to the blocks */

  MatESSLADenseWork *dense_work;

  /* Sequential matrices */
  EsslaMatrix   *core;
  EsslaDevice    device;
  MatESSLAArrays seen;
  void          *narrow_pattern; /* for 64-bit indices */
  PetscLogDouble entries;
  MatESSLAStamp  origin[3]; /* of a submatrix: the matrix, rows and columns that it was cut from */
  PetscInt64     origins;   /* how many of those it has had */
  Buffer         staging;   /* device memory for host vectors */

  /* Parallel matrices */
  PetscObjectId    block_ids[2];
  PetscObjectState outer_state;
} Mat_ESSLA;

typedef enum {
  TALLY_PACKED,
  TALLY_IN_PLACE,
  TALLY_TRANSPOSED,
  TALLY_CUDA,
  TALLY_HOST_VECTORS,
  TALLY_ANALYSES,
  TALLY_LOADS,
  TALLY_PLAIN_AIJ,
  TALLY_SPMM_PACKED,
  TALLY_SPMM_IN_PLACE,
  TALLY_SPMM_TRANSPOSED,
  TALLY_SPMM_CUDA,
  TALLY_HOST_DENSE,
  TALLY_SDDMM,
  TALLY_SPGEMM_NUMERIC,
  TALLY_SPGEMM_SYMBOLIC,
  TALLY_SPGEMM_CUDA,
  TALLY_SPAMM,
  TALLY_SPAMM_CUDA,
  TALLY_PLAIN_PRODUCTS,
  TALLY_OTHER_ALGORITHM,
  TALLY_EXACT_INSTEAD,
  TALLIES
} PetscESSLATally;

typedef struct {
  PetscBool     initialized, takeover, verify, summary;
  int           thread_share; /* 0 leaves the count to OpenMP */
  PetscLogEvent analyse_event, load_event;
  PetscInt64    tally[TALLIES];
  char          profile[PETSC_MAX_PATH_LEN]; /* empty for the built-in constants */
} PetscESSLAPackage;

extern PetscESSLAPackage essla_package;

/* package.c */
PetscErrorCode PetscESSLAErrorCode(EsslaStatus status);

/* attach.c */
PetscErrorCode MatESSLAAttach(Mat A, const char name[], void *data, PetscErrorCode (*destroy)(void *));
PetscErrorCode MatESSLAFindAttached(Mat A, const char name[], void **data);

/* spmm/operand.c */
PetscBool MatESSLADenseIsOnGPU(Mat matrix);

/* threads.c */
PetscErrorCode PetscESSLAShareNode(int *threads);
int            PetscESSLAThreads(PetscInt setting);

/* summary.c */
EsslaObserver  PetscESSLAObserve;
PetscErrorCode PetscESSLAPrintSummary(void);
void           MatESSLACountPlainProducts(Mat A);

/* parent.c */
extern MatESSLAParent essla_parents[2][2]; /* by [parallel][device] */
PetscErrorCode        MatESSLAGetParent(Mat A, MatESSLAParent **parent);
PetscErrorCode        MatESSLAGetHostParent(Mat A, MatESSLAParent **parent);
PetscErrorCode        MatESSLACreateEmpty(MPI_Comm comm, const MatESSLAParent *parent, Mat *A);
PetscBool             MatESSLACanInstall(Mat A);
PetscBool             MatESSLAIsNamed(Mat A);
PetscBool             MatESSLAIsHashing(Mat A, const MatESSLAParent *parent);

/* install.c */
PetscBool      MatIsESSLA(Mat A);
PetscErrorCode MatESSLAInstall(Mat A, PetscBool named);
PetscErrorCode MatESSLAUninstall(Mat A);
PetscErrorCode MatDestroy_ESSLA(Mat A, const MatESSLAParent *parent);

/* create.c */
PetscErrorCode MatESSLARegisterTypes(void);

/* park.c */
void           MatESSLASwapContents(Mat A, Mat B);
PetscErrorCode MatESSLAPark(Mat A, const MatESSLAParent *parent);
PetscErrorCode MatESSLATakeParked(Mat A, Mat *parked);
PetscErrorCode MatESSLAUnpark(Mat A, Mat *parked);

/* convert.c */
PetscErrorCode    MatESSLABecome(Mat A, EsslaDevice device);
MatESSLAConverter MatConvert_ESSLA, MatConvertFrom_ESSLA, MatConvert_WrappedAIJ_AIJCUSPARSE;

/* context.c */
PetscErrorCode MatESSLAFindContext(Mat A, Mat_ESSLA **context);
PetscErrorCode MatESSLAGetContext(Mat A, Mat_ESSLA **context);
PetscErrorCode MatESSLAReset(Mat A);
PetscErrorCode MatESSLAHostValuesChanged(Mat A);
PetscErrorCode MatESSLAApplySettings(const PetscInt64 settings[], EsslaMatrix *core);
EsslaDevice    MatESSLACurrentDevice(Mat A);
PetscErrorCode MatESSLAGetArrays(Mat A, EsslaDevice device, EsslaMatrix *core, MatESSLAArrays *arrays);
PetscBool      MatESSLASamePattern(const MatESSLAArrays *a, const MatESSLAArrays *b);
PetscErrorCode MatESSLAGetCurrent(Mat A, Mat_ESSLA **context);

/* derive.c */
PetscErrorCode MatESSLAInherit(Mat A, Mat B);
PetscErrorCode MatESSLAGetBlocks(Mat A, Mat blocks[2]);
PetscErrorCode MatESSLAUpdateBlocks(Mat A);
PetscErrorCode MatDuplicate_ESSLA(Mat A, MatDuplicateOption values, Mat *B);
PetscErrorCode MatTranspose_ESSLA(Mat A, MatReuse reuse, Mat *B);
PetscErrorCode MatPermute_ESSLA(Mat A, IS rows, IS columns, Mat *B);
PetscErrorCode MatCreateSubMatrix_ESSLA(Mat A, IS rows, IS columns, MatReuse reuse, Mat *B);
PetscErrorCode MatCreateSubMatrices_ESSLA(Mat A, PetscInt count, const IS rows[], const IS columns[], MatReuse reuse, Mat **B);

/* mult.c */
extern const struct _MatOps MatMultOps_SeqAIJESSLA, MatMultOps_MPIAIJESSLA;

/* cuda.c */
PetscErrorCode MatESSLARequireCUDA(void);
PetscErrorCode MatESSLAGetArrays_CUDA(Mat A, EsslaMatrix *core, MatESSLAArrays *arrays);
PetscErrorCode MatESSLAMultiply_CUDA(Mat_ESSLA *context, EsslaOperation operation, Vec x, Vec z, Vec y, PetscLogDouble flops);

/* product.c */
int            MatESSLAGetOperands(Mat C, Mat operands[3]);
PetscErrorCode MatESSLAOfferProduct(Mat C);
PetscErrorCode MatESSLAOfferToPETSc(Mat C);
PetscErrorCode MatProductSetFromOptions_ESSLA(Mat C);
PetscErrorCode MatProductSetFromOptions_ESSLA_AnyType(Mat C);
PetscErrorCode MatESSLAWatchProducts(Mat A, const MatESSLAParent *parent);
PetscErrorCode MatESSLAOfferMixedProducts(Mat A, PetscBool offer);
PetscErrorCode MatESSLAInheritFromOperands(Mat C);

/* dense.c */
PetscErrorCode  MatESSLAWrapDenseTypes(void);
MatESSLAMethod *MatESSLAOriginalProducts_MPIDense(void);
PetscErrorCode  MatESSLAProbeDenseProducts(Mat probe, MatESSLAParent *parent);
PetscErrorCode  MatESSLAWatchDenseProducts(Mat A, const MatESSLAParent *parent);
PetscErrorCode  MatESSLAForgetDenseProducts(Mat A);

/* spmm/ */
PetscErrorCode MatProductSetFromOptions_ESSLA_Dense(Mat C);
PetscErrorCode MatESSLAFreeDenseWork(MatESSLADenseWork **work);

/* spgemm/offer.c */
PetscErrorCode MatProductSetFromOptions_ESSLA_Sparse(Mat C);
PetscErrorCode MatESSLAOfferMAIJProducts(Mat A, const MatESSLAParent *parent, PetscBool offer);

/* spamm/ */
PetscErrorCode MatProductSymbolic_SpAMM(Mat C);
PetscErrorCode MatESSLAReadGoal(PetscOptions database, const char prefix[], PetscInt64 settings[]);
PetscErrorCode MatESSLAOfferGoal(OptionItems PetscOptionsObject, PetscInt64 settings[]);

/* options.c */
PetscErrorCode MatESSLAReadSettings(Mat A, PetscInt64 settings[]);
PetscErrorCode MatESSLAReadDevice(PetscOptions database, const char prefix[], EsslaDevice *device);
PetscErrorCode MatESSLAOfferDefaults(OptionItems PetscOptionsObject);
PetscErrorCode MatSetFromOptions_ESSLA(Mat A, OptionItems PetscOptionsObject);

/* settings.c */
PetscErrorCode MatESSLACheckSettings(const PetscInt64 settings[]);
PetscErrorCode MatESSLASet(Mat A, MatESSLASetting which, PetscInt64 value);
PetscErrorCode MatESSLAGet(Mat A, MatESSLASetting which, PetscInt64 *value);

/* precision.c */
PetscInt64     MatESSLAToleranceSetting(PetscReal tolerance);
PetscErrorCode MatESSLAApplyPrecision(const PetscInt64 settings[], EsslaMatrix *core);
PetscErrorCode MatESSLACutRowsByOwner(Mat A);

/* query.c */
PetscErrorCode MatESSLAGetCores(Mat A, EsslaMatrix *cores[2]);

/* model.c */
PetscErrorCode PetscESSLALoadProfile(const char path[]);
void           MatESSLAAddForecast(EsslaForecast *sum, const EsslaForecast *part);
double         MatESSLALinkSeconds(EsslaDevice device, double messages, double bytes);
PetscErrorCode MatESSLAReduceForecast(MPI_Comm comm, MPI_Op applies, EsslaForecast *forecast);

/* view.c */
PetscErrorCode MatESSLAWrapView(Mat A, const MatESSLAParent *parent);
PetscErrorCode MatESSLAUnwrapView(Mat A, const MatESSLAParent *parent);

#define MatESSLACheckType(A)                                                                                                               \
  PetscCheck(MatIsESSLA(A), PetscObjectComm((PetscObject)(A)), PETSC_ERR_ARG_WRONG,                                                        \
             "This is not an ESSLA matrix: its type is %s. Use MatSetType(), MatConvert() or -essla_takeover",                             \
             ((PetscObject)(A))->type_name ? ((PetscObject)(A))->type_name : "not set")

#define MatESSLACheckOutput(pointer) PetscCheck(pointer, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The output argument %s is NULL", #pointer)
