static const char help[] =
    "The forward pass of a graph convolutional network, A relu(A X W1) W2, checked against the same with a dense A.\n\
A is the normalised adjacency matrix of a random graph with communities.\n\
  -nodes N, -features N, -passes N\n\
  -device cpu|cuda\n\n";

#include "learning.h"

enum { COMMUNITY = 200, CLASSES = 16 };

typedef struct {
  PetscInt nodes, features, passes;
} Network;

typedef struct {
  Mat X, W1, W2, XW, H, HW, Y;
} Layers;

/* Each node links to itself, to a fifth of its community, and to a few others. */
static PetscReal Link(PETSC_UNUSED const void *context, PetscInt from, PetscInt to)
{
  return from == to || Uniform(0, PetscMin(from, to), PetscMax(from, to)) < (from / COMMUNITY == to / COMMUNITY ? 0.2 : 0.002);
}

static PetscErrorCode Normalise(Mat A)
{
  Vec scale;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, NULL, &scale));
  PetscCall(MatGetRowSum(A, scale));
  PetscCall(VecPow(scale, -0.5));
  PetscCall(MatDiagonalScale(A, scale, scale));
  PetscCall(VecDestroy(&scale));
  PetscFunctionReturn(0);
}

/* X W1 is the same in every pass. */
static PetscErrorCode Forward(Mat A, Layers *layers)
{
  PetscFunctionBeginUser;
  PetscCall(Multiply(A, layers->XW, &layers->H));
  PetscCall(Pointwise(VecPointwiseMax, layers->H, NULL));
  PetscCall(Multiply(layers->H, layers->W2, &layers->HW));
  PetscCall(Multiply(A, layers->HW, &layers->Y));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckAgainstDense(const Types *types, Mat A, const Layers *sparse)
{
  Layers    dense = {.XW = sparse->XW, .W2 = sparse->W2};
  PetscReal size, error;
  Mat       full;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(A, MATDENSE, MAT_INITIAL_MATRIX, &full));
  PetscCall(MatConvert(full, types->dense, MAT_INPLACE_MATRIX, &full));
  PetscCall(Forward(full, &dense));
  PetscCall(MatNorm(dense.Y, NORM_FROBENIUS, &size));
  PetscCall(MatAXPY(dense.Y, -1, sparse->Y, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(dense.Y, NORM_FROBENIUS, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-12s differs from the dense reference by %.1e of its norm\n", types->sparse,
                        error > 0 ? error / size : error));
  CHECK_ANSWER(error <= 1e-13 * size, "That is more than rounding");
  PetscCall(DESTROY_ALL(&full, &dense.H, &dense.HW, &dense.Y));
  PetscFunctionReturn(0);
}

static PetscErrorCode Infer(const Types *types, void *problem, PetscLogDouble *seconds)
{
  const Network *network = problem;
  Layers         layers  = {0};
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(TabulateSparse(types->sparse, network->nodes, network->nodes, Link, NULL, &A));
  PetscCall(Normalise(A));
  PetscCall(Tabulate(types->dense, network->nodes, network->features, Noise, &(PetscInt){1}, &layers.X));
  PetscCall(Tabulate(types->dense, network->features, network->features, Noise, &(PetscInt){2}, &layers.W1));
  PetscCall(Tabulate(types->dense, network->features, CLASSES, Noise, &(PetscInt){3}, &layers.W2));
  PetscCall(Multiply(layers.X, layers.W1, &layers.XW));
  const PetscLogDouble start = Now(types);
  for (PetscInt pass = 0; pass < network->passes; pass++) PetscCall(Forward(A, &layers));
  *seconds = Now(types) - start;
  PetscCall(CheckAgainstDense(types, A, &layers));
  PetscCall(DESTROY_ALL(&A, &layers.X, &layers.W1, &layers.W2, &layers.XW, &layers.H, &layers.HW, &layers.Y));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Network network = {.nodes = 6000, .features = 64, .passes = 50};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-nodes", &network.nodes, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-features", &network.features, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-passes", &network.passes, NULL));
  PetscCheck(network.nodes > 0 && network.features > 0 && network.passes > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-nodes, -features and -passes must be positive");
  PetscCall(Compare("All passes", Infer, &network));
  PetscCall(PetscFinalize());
  return 0;
}
