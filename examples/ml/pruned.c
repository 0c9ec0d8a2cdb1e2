static const char help[] = "Trains a pruned network of two layers, W2 relu(W1 X)^2, to copy another, by SpMM and SDDMM.\n\
It checks that the loss falls, and that it falls alike with aij, whose gradients come from dense products.\n\
  -width N, -batch N, -steps N\n\
  -device cpu|cuda\n\n";

#include "learning.h"

static const PetscReal KEPT = 0.05, RATE = 0.04;

typedef struct {
  PetscInt  width, batch, steps;
  PetscReal loss_with_aij;
} Training;

typedef struct {
  Mat W[2], gradient[2], whole[2];
  Mat R, H, Y, back; /* relu(W1 X), its square, the output, and the gradient of W1 X */
} Network;

typedef struct {
  PetscInt layer, seed, width;
} Weights;

/* The pattern follows from the layer, and the values from the seed. */
static PetscReal Weight(const void *context, PetscInt row, PetscInt column)
{
  const Weights *weights = context;

  if (Uniform(weights->layer, row, column) >= KEPT) return 0;
  return Noise(&weights->seed, row, column) * PetscSqrtReal(6 / (KEPT * weights->width));
}

static PetscErrorCode Create(const Types *types, PetscInt width, PetscInt seed, Network *net)
{
  PetscFunctionBeginUser;
  *net = (Network){0};
  for (PetscInt layer = 0; layer < 2; layer++) {
    PetscCall(TabulateSparse(types->sparse, width, width, Weight, &(Weights){layer, seed + layer, width}, &net->W[layer]));
    PetscCall(MatDuplicate(net->W[layer], MAT_COPY_VALUES, &net->gradient[layer]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Network *net)
{
  PetscFunctionBeginUser;
  for (int layer = 0; layer < 2; layer++) PetscCall(DESTROY_ALL(&net->W[layer], &net->gradient[layer], &net->whole[layer]));
  PetscCall(DESTROY_ALL(&net->R, &net->H, &net->Y, &net->back));
  PetscFunctionReturn(0);
}

static PetscErrorCode Forward(Network *net, Mat X)
{
  PetscFunctionBeginUser;
  PetscCall(Multiply(net->W[0], X, &net->R));
  PetscCall(Pointwise(VecPointwiseMax, net->R, NULL));
  PetscCall(net->H ? MatCopy(net->R, net->H, SAME_NONZERO_PATTERN) : MatDuplicate(net->R, MAT_COPY_VALUES, &net->H));
  PetscCall(Pointwise(VecPointwiseMult, net->H, net->R));
  PetscCall(Multiply(net->W[1], net->H, &net->Y));
  PetscFunctionReturn(0);
}

/* One step down the gradient of the squared error. */
static PetscErrorCode Step(const Types *types, Network *net, Mat X, Mat target, PetscReal rate, PetscReal *loss)
{
  PetscBool would_be_stale;

  PetscFunctionBeginUser;
  PetscCall(Forward(net, X));
  PetscCall(MatAXPY(net->Y, -1, target, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(net->Y, NORM_FROBENIUS, loss));
  /* Reusing this product, a parallel aijcusparse would keep the first step's weights. */
  PetscCall(PetscObjectTypeCompare((PetscObject)net->W[1], MATMPIAIJCUSPARSE, &would_be_stale));
  if (would_be_stale) PetscCall(MatDestroy(&net->back));
  PetscCall(MatTransposeMatMult(net->W[1], net->Y, net->back ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &net->back));
  PetscCall(Pointwise(VecPointwiseMult, net->back, net->R));
  PetscCall(SampleProduct(types, net->W[1], net->Y, net->H, &net->whole[1], net->gradient[1]));
  PetscCall(SampleProduct(types, net->W[0], net->back, X, &net->whole[0], net->gradient[0]));
  PetscCall(MatAXPY(net->W[1], -rate, net->gradient[1], SAME_NONZERO_PATTERN));
  PetscCall(MatAXPY(net->W[0], -2 * rate, net->gradient[0], SAME_NONZERO_PATTERN));
  PetscFunctionReturn(0);
}

static PetscErrorCode Train(const Types *types, void *problem, PetscLogDouble *seconds)
{
  Training *training = problem;
  Network   teacher, student;
  PetscReal first = 0, loss = 0;
  Mat       X;

  PetscFunctionBeginUser;
  PetscCall(Tabulate(types->dense, training->width, training->batch, Noise, &(PetscInt){2}, &X));
  PetscCall(Create(types, training->width, 3, &teacher));
  PetscCall(Create(types, training->width, 5, &student));
  PetscCall(Forward(&teacher, X));
  const PetscLogDouble start = Now(types);
  for (PetscInt step = 0; step < training->steps; step++)
    PetscCall(Step(types, &student, X, teacher.Y, RATE / training->batch, step == 0 ? &first : &loss));
  *seconds = Now(types) - start;

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-12s the error falls from %.6f to %.6f\n", types->sparse, first, loss));
  if (types->which == WITH_AIJ) training->loss_with_aij = loss;
  CHECK_ANSWER(loss < first / 2, "It should have halved at least. Are there enough steps?");
  CHECK_ANSWER(PetscAbsReal(loss / training->loss_with_aij - 1) < 1e-9, "The two runs differ");
  PetscCall(Destroy(&teacher));
  PetscCall(Destroy(&student));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Training training = {.width = 2048, .batch = 64, .steps = 40};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-width", &training.width, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-batch", &training.batch, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &training.steps, NULL));
  PetscCheck(training.width > 0 && training.batch > 0 && training.steps > 1, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-width and -batch must be positive, and -steps at least 2");
  PetscCall(Compare("Training", Train, &training));
  PetscCall(PetscFinalize());
  return 0;
}
