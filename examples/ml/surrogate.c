static const char help[] =
    "A heat source circles on a cooled plate: -div(k grad u) + c u = f(angle). Block solves make training data, a sparse\n\
surrogate learns u from the angle, and its predictions start the solves at unseen angles. The savings stand beside their cost.\n\
  -n N               grid points along an edge\n\
  -unseen N          the angles to solve for afterwards\n\
  -device cpu|cuda\n\n";

#include "../pde/pde.h"
#include "learning.h"

enum { FEATURES = 48, SAMPLES = 2 * FEATURES, STEPS = 35 };

static const PetscReal COOLING = 3000, ORBIT = 0.3, SPOT = 0.07, REACH = 0.36, TOLERANCE = 1e-8;

/* Columns at evenly spaced angles, in turns. */
typedef struct {
  PetscInt  n, count;
  PetscReal offset;
} Angles;

typedef struct {
  PetscInt       iterations;
  PetscLogDouble seconds;
} Effort;

static PetscReal TurnOf(const Angles *angles, PetscInt column)
{
  return (column + angles->offset) / angles->count;
}

static PetscReal Distance(const Angles *angles, PetscInt point, PetscInt column)
{
  const PetscReal angle = 2 * PETSC_PI * TurnOf(angles, column), h = 1.0 / (angles->n + 1);
  const PetscInt  i = point % angles->n + 1, j = point / angles->n + 1;

  return hypot(h * i - 0.5 - ORBIT * PetscCosReal(angle), h * j - 0.5 - ORBIT * PetscSinReal(angle));
}

static PetscReal Source(const void *angles, PetscInt point, PetscInt column)
{
  return PetscExpReal(-PetscSqr(Distance(angles, point, column) / SPOT));
}

/* The surrogate's inputs are periodic cubic B-splines of the angle. */
static PetscReal Feature(const void *angles, PetscInt feature, PetscInt column)
{
  const PetscReal t = PetscAbsReal(remainder(FEATURES * TurnOf(angles, column) - feature, FEATURES));

  return t < 1 ? 2.0 / 3 - t * t + t * t * t / 2 : t < 2 ? PetscPowRealInt(2 - t, 3) / 6 : 0;
}

/* Cooling keeps the heat near its source, so a point has weights only for the features nearby. */
static PetscReal IsNear(const void *angles, PetscInt point, PetscInt feature)
{
  return Distance(angles, point, feature) < REACH;
}

static PetscErrorCode AssemblePlate(const Types *types, PetscInt n, Mat *A)
{
  const PetscReal h = 1.0 / (n + 1);
  PetscInt        first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n * n, n * n, 5, NULL, 4, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt point = first; point < end; point++) {
    PetscCall(MatSetValue(*A, point, point, COOLING, ADD_VALUES));
    for (int face = 0; face < 4; face++) {
      const PetscInt  i = point % n, j = point / n, to_i = i + (face == 0) - (face == 1), to_j = j + (face == 2) - (face == 3);
      const PetscReal k = 1.5 + PetscSinReal(4 * h * (i + to_i)) * PetscCosReal(3 * h * (j + to_j)), flux = k / (h * h);

      PetscCall(MatSetValue(*A, point, point, flux, ADD_VALUES));
      if (to_i >= 0 && to_i < n && to_j >= 0 && to_j < n) PetscCall(MatSetValue(*A, point, to_j * n + to_i, -flux, ADD_VALUES));
    }
  }
  PetscCall(Assemble(*A));
  PetscCall(MatConvert(*A, types->sparse, MAT_INPLACE_MATRIX, A));
  PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
  PetscFunctionReturn(0);
}

/* Fits W so that W features(angle) is u, by gradient descent with momentum. The two constants suit the splines' spectrum. */
static PetscErrorCode Train(const Types *types, PetscInt n, Mat U, Mat *W)
{
  const PetscReal momentum = 0.39, rate = 2.6 * FEATURES / SAMPLES;
  Mat             inputs, velocity, gradient, misfit = NULL, whole = NULL;

  PetscFunctionBeginUser;
  PetscCall(Tabulate(types->dense, FEATURES, SAMPLES, Feature, &(Angles){n, SAMPLES, 0.5}, &inputs));
  PetscCall(TabulateSparse(types->sparse, n * n, FEATURES, IsNear, &(Angles){n, FEATURES, 0}, W));
  PetscCall(MatZeroEntries(*W));
  PetscCall(MatDuplicate(*W, MAT_COPY_VALUES, &velocity));
  PetscCall(MatDuplicate(*W, MAT_COPY_VALUES, &gradient));
  for (int step = 0; step < STEPS; step++) {
    PetscCall(Multiply(*W, inputs, &misfit));
    PetscCall(MatAXPY(misfit, -1, U, SAME_NONZERO_PATTERN));
    PetscCall(SampleProduct(types, *W, misfit, inputs, &whole, gradient));
    PetscCall(MatAYPX(velocity, momentum, gradient, SAME_NONZERO_PATTERN));
    PetscCall(MatAXPY(*W, -rate, velocity, SAME_NONZERO_PATTERN));
  }
  PetscCall(DESTROY_ALL(&inputs, &velocity, &gradient, &misfit, &whole));
  PetscFunctionReturn(0);
}

/* One by one, as a simulation would meet them. Without W each starts from zero. */
static PetscErrorCode SolveUnseen(const Types *types, KSP ksp, const Angles *angles, Mat W, Effort *effort)
{
  PetscInt  iterations;
  PetscReal size, residual;
  Mat       A, sources, inputs;
  Vec       b, input, u, r;

  PetscFunctionBeginUser;
  *effort = (Effort){0};
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &u, &r));
  PetscCall(Tabulate(types->dense, angles->n * angles->n, angles->count, Source, angles, &sources));
  PetscCall(Tabulate(types->dense, FEATURES, angles->count, Feature, angles, &inputs));
  PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)(W != NULL)));
  for (PetscInt column = 0; column < angles->count; column++) {
    PetscCall(MatDenseGetColumnVecRead(sources, column, &b));
    PetscCall(MatDenseGetColumnVecRead(inputs, column, &input));
    const PetscLogDouble start = Now(types);
    if (W) PetscCall(MatMult(W, input, u));
    PetscCall(KSPSolve(ksp, b, u));
    const PetscLogDouble seconds = Now(types) - start;
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    *effort = (Effort){effort->iterations + iterations, effort->seconds + seconds};
    PetscCall(MatResidual(A, b, u, r));
    PetscCall(VecNorm(r, NORM_2, &residual));
    PetscCall(VecNorm(b, NORM_2, &size));
    CHECK_ANSWER(residual < 2 * TOLERANCE * size, "The true residual is %g of the source", residual / size);
    PetscCall(MatDenseRestoreColumnVecRead(inputs, column, &input));
    PetscCall(MatDenseRestoreColumnVecRead(sources, column, &b));
  }
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&r));
  PetscCall(DESTROY_ALL(&sources, &inputs));
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(const Types *types, PetscInt unseen, PetscLogDouble data, PetscLogDouble training, Effort cold, Effort warm)
{
  const PetscLogDouble saved = (cold.seconds - warm.seconds) / unseen;

  PetscFunctionBeginUser;
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%s\n  cost: %d solves for data %.3f s, training %.3f s\n", types->sparse, SAMPLES, data, training));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %d unseen angles: %d iterations in %.3f s from zero, %d in %.3f s from the surrogate\n",
                        (int)unseen, (int)cold.iterations, cold.seconds, (int)warm.iterations, warm.seconds));
  if (saved > 0) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  it repays its cost after %.0f solves\n", (data + training) / saved));
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  it saved no time\n"));
  CHECK_ANSWER(warm.iterations < 0.9 * cold.iterations, "The surrogate should save a tenth of the iterations at least");
  PetscFunctionReturn(0);
}

static PetscErrorCode Workflow(const Types *types, void *problem, PetscLogDouble *seconds)
{
  const Angles  *unseen = problem;
  const PetscInt n      = unseen->n;
  Effort         cold, warm;
  Mat            A, sources, U, W;
  KSP            ksp;

  PetscFunctionBeginUser;
  PetscCall(AssemblePlate(types, n, &A));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(UseCG(ksp, PCJACOBI, TOLERANCE));
  if (types->which == WITH_ESSLA) PetscCall(KSPSetType(ksp, KSPESSLA));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(Tabulate(types->dense, n * n, SAMPLES, Source, &(Angles){n, SAMPLES, 0.5}, &sources));
  PetscCall(MatDuplicate(sources, MAT_DO_NOT_COPY_VALUES, &U));

  const PetscLogDouble start = Now(types);
  PetscCall(KSPMatSolve(ksp, sources, U));
  const PetscLogDouble data = Now(types) - start;
  PetscCall(Train(types, n, U, &W));
  const PetscLogDouble training = Now(types) - start - data;
  PetscCall(SolveUnseen(types, ksp, unseen, NULL, &cold));
  PetscCall(SolveUnseen(types, ksp, unseen, W, &warm));
  PetscCall(Report(types, unseen->count, data, training, cold, warm));
  *seconds = data + training + warm.seconds;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(DESTROY_ALL(&A, &sources, &U, &W));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Angles unseen = {.n = 200, .count = 23, .offset = 0.37};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &unseen.n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-unseen", &unseen.count, NULL));
  PetscCheck(unseen.n > 0 && unseen.count > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n and -unseen must be positive");
  PetscCall(Compare("Data, training and the solves from the surrogate", Workflow, &unseen));
  PetscCall(PetscFinalize());
  return 0;
}
