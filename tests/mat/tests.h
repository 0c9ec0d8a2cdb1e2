/* What the tests of MATESSLA share. A test is a collective function that raises a PETSc error, on every rank, if it fails. */
#pragma once
#include <petscessla.h>

#if PETSC_VERSION_LT(3, 19, 0)
  #define PETSC_SUCCESS 0
#endif

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* A real PETSc drops the second part. */
#if defined(PETSC_USE_COMPLEX)
  #define SCALAR(real, imaginary) PetscCMPLX(real, imaginary)
#else
  #define SCALAR(real, imaginary) (real)
#endif

/* Complex matrices are never packed. */
#define CAN_PACK (!PetscDefined(USE_COMPLEX))

/* How the current test reaches ESSLA. */
typedef struct {
  EsslaDevice device;
  PetscBool   takeover;
  EsslaPack   pack; /* set through the options database, so that it reaches derived matrices */
  MatType     type; /* gives an ESSLA matrix */
  MatType     aij;  /* PETSc's own type for the device */
  PetscMPIInt rank, ranks;
} Mode;

extern Mode mode;

/* suites.c */
typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} Suite;

extern const char  help[];
extern const Suite suites[];

/* main.c */
typedef PetscErrorCode Test(const void *argument);
void                   Run(const char *name, Test *test, const void *argument);
void                   Skip(const char *name, const char *reason);
PetscErrorCode         SetMode(PetscBool takeover, EsslaPack pack);
PetscErrorCode         ExpectFailed(PetscErrorCode error, const char *message);
const char            *LatestCause(void);
PetscErrorCode         OnAllRanks(PetscBool here, PetscBool *everywhere);

#define RUN(test) Run(#test, test, NULL)

#define EXPECT(condition, ...)                                                                                                             \
  do {                                                                                                                                     \
    PetscBool holds_;                                                                                                                      \
    PetscCall(OnAllRanks((condition) ? PETSC_TRUE : PETSC_FALSE, &holds_));                                                                \
    PetscCheck(holds_, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__);                                                                      \
  } while (0)

/* matrices.c */
typedef struct {
  const char *name;
  PetscInt    rows, columns;
  PetscInt (*pattern)(PetscInt row, PetscInt columns, PetscInt column[]); /* fills in one row's columns, and counts them */
} Shape;

typedef enum { CONSTANT, SYMMETRIC, NONSYMMETRIC, SMALL_INTEGERS, DOMINANT } Values;

extern const Shape shapes[], band, scattered;
extern const int   shape_count;

PetscReal      Random(PetscInt a, PetscInt b);
PetscErrorCode CreateUntyped(const Shape *shape, PetscMPIInt idle_rank, Mat *A);
PetscErrorCode Preallocate(Mat A, const Shape *shape);
PetscErrorCode Fill(Mat A, const Shape *shape, Values values);
PetscErrorCode Assemble(Mat A);
PetscErrorCode CreateFilled(MatType type, const Shape *shape, Values values, Mat *A);
PetscErrorCode CreatePlain(MatType type, const Shape *shape, Values values, Mat *A);
PetscErrorCode SetOneEntry(Mat A, PetscInt row, PetscInt column, PetscScalar value);
PetscErrorCode CreateOwnedRows(Mat A, PetscInt first, PetscInt step, IS *rows);

/* reference.c */
PetscErrorCode SumCount(Mat A, EsslaOperation operation, EsslaCount which, PetscInt64 *sum);
PetscErrorCode CheckProductsWith(Mat A, VecType vectors);
PetscErrorCode CheckProducts(Mat A);
PetscErrorCode CheckESSLA(Mat A);
PetscErrorCode CheckSameEntries(Mat A, Mat B);
PetscErrorCode CheckType(Mat A, const char *suffix);

PetscErrorCode TestProducts(void);
PetscErrorCode TestRealMatrices(const char *folder);
PetscErrorCode TestDenseProducts(void);
PetscErrorCode TestDenseReuse(void);
PetscErrorCode TestSampledProducts(void);
PetscErrorCode TestVariants(void);
PetscErrorCode TestChanges(void);
PetscErrorCode TestRawWrites(void);
PetscErrorCode TestTypes(void);
PetscErrorCode TestDerived(void);
PetscErrorCode TestSettings(void);
PetscErrorCode TestSolvers(void);
PetscErrorCode TestGPU(void);
PetscErrorCode TestSparseProducts(void); /* in tests/matproduct */
PetscErrorCode TestPrecision(void);      /* in tests/precision */
PetscErrorCode TestSpAMM(void);          /* in tests/spamm */
PetscErrorCode TestLU(void);             /* in tests/ksp */
