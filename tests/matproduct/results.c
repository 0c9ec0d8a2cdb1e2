/* Every sparse product gives AIJ's result, at first and after new values in each operand. */
#include "twins.h"

static PetscErrorCode AgreesWithAIJ(const void *argument)
{
  const Case *test = argument;
  Twins       twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(test, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(CheckESSLA(twins.result));
  PetscCall(CheckType(twins.result, mode.device == ESSLA_DEVICE_CUDA ? MATAIJCUSPARSE : mode.takeover ? MATAIJ : MATAIJESSLA));
  for (int k = 0; k < twins.count; k++) {
    PetscCall(MatScale(twins.operands[k], -2));
    PetscCall(MatScale(twins.twins[k], -2));
    PetscCall(MultiplyAndCheck(&twins));
  }
  PetscCall(CheckESSLA(twins.result)); /* its packed copy is not stale */
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RunCase(Case test)
{
  char name[256];

  (void)snprintf(name, sizeof name, "%s, %s", MatProductTypes[test.type], test.name);
  Run(name, AgreesWithAIJ, &test);
}

/* A is square, P tall and R wide. */
static void RunEveryType(Case test, const Shape *A, const Shape *P, const Shape *R)
{
  const Shape *operands[][3] = {[MATPRODUCT_AB] = {A, P},   [MATPRODUCT_AtB] = {P, A},  [MATPRODUCT_ABt] = {A, R},
                                [MATPRODUCT_PtAP] = {A, P}, [MATPRODUCT_RARt] = {A, R}, [MATPRODUCT_ABC] = {R, A, P}};

  for (int type = MATPRODUCT_AB; type <= MATPRODUCT_ABC; type++) {
    test.type = (MatProductType)type;
    memcpy(test.shapes, operands[type], sizeof test.shapes);
    RunCase(test);
  }
}

static Shape Resized(const Shape *shape, PetscInt rows, PetscInt columns)
{
  return (Shape){shape->name, rows, columns, shape->pattern};
}

static PetscInt FewColumns(PetscInt row, PetscInt columns, PetscInt column[])
{
  column[0] = row % 3 * (columns / 3);
  return row % 5 != 0;
}

/* In parallel a band has few ghosts, and a scattered matrix so many that its blocks are joined. Both have them on either side. */
static void RunShapes(void)
{
  const Shape A = Resized(&scattered, 130, 130), P = Resized(&scattered, 130, 41), R = Resized(&scattered, 41, 130);
  const Shape chain = Resized(&band, 100, 100), three = Resized(&prolongator, 100, 3), few = {"few columns", 130, 60, FewColumns};
  const Shape none = Resized(&band, 0, 0), no_columns = Resized(&band, 130, 0), no_rows = Resized(&band, 0, 130);
  const Shape one = Resized(&band, 1, 1);

  RunEveryType((Case){.name = "band"}, &band, &prolongator, &restriction);
  RunEveryType((Case){.name = "scattered"}, &A, &P, &R);
  RunEveryType((Case){.name = "1 x 1"}, &one, &one, &one);
  RunEveryType((Case){.name = "0 x 0"}, &none, &none, &none);
  RunEveryType((Case){.name = "an empty side"}, &A, &no_columns, &no_rows);
  for (int idle = 1; mode.ranks > 1 && idle <= mode.ranks; idle++)
    RunEveryType((Case){.name = "a rank with no rows", .idle_rank = idle}, idle == 1 ? &band : &A, idle == 1 ? &prolongator : &P,
                 idle == 1 ? &restriction : &R);
  RunCase((Case){"all columns on the last rank", MATPRODUCT_PtAP, {&chain, &three}, .columns_at_last = PETSC_TRUE});
  RunCase((Case){"all columns on the last rank", MATPRODUCT_AB, {&chain, &three}, .columns_at_last = PETSC_TRUE});
  RunCase((Case){"empty rows", MATPRODUCT_AtB, {&few, &P}, .idle_rank = 0});
}

static void RunMixtures(void)
{
  const Shape A = Resized(&band, 120, 120), P = Resized(&prolongator, 120, 30), R = Resized(&restriction, 30, 120);

  RunEveryType((Case){.name = "a plain first operand", .kinds = {PLAIN, ESSLA, PLAIN}}, &A, &P, &R);
  RunEveryType((Case){.name = "a plain second operand", .kinds = {ESSLA, PLAIN, PLAIN}}, &A, &P, &R);
  RunCase((Case){"only the third is ESSLA", MATPRODUCT_ABC, {&R, &A, &P}, .kinds = {PLAIN, PLAIN, ESSLA}});
  if (mode.device != ESSLA_DEVICE_CUDA) return;
  RunEveryType((Case){.name = "a first operand on the host", .kinds = {PLAIN_ON_HOST, ESSLA, ESSLA}}, &A, &P, &R);
  RunEveryType((Case){.name = "a second operand on the host", .kinds = {ESSLA, PLAIN_ON_HOST, ESSLA}}, &A, &P, &R);
}

static PetscInt Pair(PetscInt row, PetscInt columns, PetscInt column[])
{
  column[0] = row % (columns / 2);
  column[1] = column[0] + columns / 2;
  return 2;
}

/* With ones in A, and B's halves opposite, every entry of A B is a sum of two terms from distant ranks that cancel. */
static PetscErrorCode EntriesThatCancelStay(PETSC_UNUSED const void *argument)
{
  const Shape pairs = {"pairs", 12, 12, Pair};
  Twins       twins;
  MatInfo     info;
  PetscReal   norm;
  PetscInt    first, end, column[2];

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&pairs, &pairs}}, &twins));
  PetscCall(MatGetOwnershipRange(twins.operands[0], &first, &end));
  for (int k = 0; k < 2; k++) {
    for (PetscInt row = first; row < end; row++) {
      const PetscScalar value = k == 1 && row >= pairs.rows / 2 ? -1 : 1;
      PetscCall(
          MatSetValues(twins.operands[k], 1, &row, Pair(row, pairs.columns, column), column, (PetscScalar[]){value, value}, INSERT_VALUES));
    }
    PetscCall(Assemble(twins.operands[k]));
  }
  PetscCall(FormProduct(twins.type, twins.operands, MAT_INITIAL_MATRIX, &twins.result));
  PetscCall(MatGetInfo(twins.result, MAT_GLOBAL_SUM, &info));
  PetscCall(MatNorm(twins.result, NORM_FROBENIUS, &norm));
  EXPECT(info.nz_used == 2 * pairs.rows && norm == 0, "%g entries with the norm %g", info.nz_used, norm);
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EveryRunGivesTheSameBits(PETSC_UNUSED const void *argument)
{
  Mat A, first, again;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &(Shape){"scattered", 200, 200, scattered.pattern}, NONSYMMETRIC, &A));
  for (int type = MATPRODUCT_AB; type <= MATPRODUCT_ABC; type++) {
    PetscCall(FormProduct((MatProductType)type, (Mat[]){A, A, A}, MAT_INITIAL_MATRIX, &first));
    for (int run = 0; run < 2; run++) {
      PetscCall(FormProduct((MatProductType)type, (Mat[]){A, A, A}, run ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &again));
      PetscCall(CheckSameEntries(first, again));
    }
    PetscCall(MatDestroy(&first));
    PetscCall(MatDestroy(&again));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BlockSizesPassOn(PETSC_UNUSED const void *argument)
{
  static const PetscInt expected[][2] = {[MATPRODUCT_AB] = {2, 3},   [MATPRODUCT_AtB] = {3, 2},  [MATPRODUCT_ABt] = {2, 3},
                                         [MATPRODUCT_PtAP] = {3, 3}, [MATPRODUCT_RARt] = {3, 3}, [MATPRODUCT_ABC] = {3, 3}};
  const Shape           square = Resized(&band, 72, 72), tall = Resized(&prolongator, 72, 18);
  Mat                   A, P, R, C;
  PetscInt              rows, columns;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &square, CONSTANT, &A));
  PetscCall(CreateFilled(mode.type, &tall, CONSTANT, &P));
  PetscCall(MatSetBlockSizes(A, 2, 2));
  PetscCall(MatSetBlockSizes(P, 2, 3));
  PetscCall(MatTranspose(P, MAT_INITIAL_MATRIX, &R));
  const Mat operands[][3] = {[MATPRODUCT_AB] = {A, P},   [MATPRODUCT_AtB] = {P, A},  [MATPRODUCT_ABt] = {A, R},
                             [MATPRODUCT_PtAP] = {A, P}, [MATPRODUCT_RARt] = {A, R}, [MATPRODUCT_ABC] = {R, A, P}};
  for (int type = MATPRODUCT_AB; type <= MATPRODUCT_ABC; type++) {
    PetscCall(FormProduct((MatProductType)type, operands[type], MAT_INITIAL_MATRIX, &C));
    PetscCall(MatGetBlockSizes(C, &rows, &columns));
    EXPECT(rows == expected[type][0] && columns == expected[type][1], "%s has blocks of %d x %d", MatProductTypes[type], (int)rows,
           (int)columns);
    PetscCall(MatDestroy(&C));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSparseProducts(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_TRUE, ESSLA_PACK_ALWAYS));
  RunMixtures();
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  RunMixtures();
  RunShapes();
  RUN(EntriesThatCancelStay);
  RUN(EveryRunGivesTheSameBits);
  RUN(BlockSizesPassOn);
  PetscCall(TestSparseReuse());
  PetscCall(TestSparseOperands());
  PetscCall(TestSparseUses());
  PetscFunctionReturn(PETSC_SUCCESS);
}
