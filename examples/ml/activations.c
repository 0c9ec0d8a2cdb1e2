static const char help[] = "Multiplies a layer's thresholded activations by the next layer's weights, within a given error.\n\
Tokens are sorted by topic, and each topic excites its own neurons and a few others, so most tiles of activations are small.\n\
  -tokens N, -neurons N, -outputs N, -topics N\n\
  -tolerance T          the relative error allowed\n\
  -mat_type densecuda   runs it on the GPU\n\n";

#include <petscessla.h>

typedef struct {
  PetscInt tokens, neurons, outputs, topics;
} Layer;

static PetscErrorCode CreateRandom(PetscInt rows, PetscInt columns, Mat *A)
{
  PetscRandom random;

  PetscFunctionBeginUser;
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  PetscCall(PetscRandomSetInterval(random, -1, 1));
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, rows, columns));
  PetscCall(MatSetType(*A, MATDENSE));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSetUp(*A));
  PetscCall(MatSetRandom(*A, random));
  PetscCall(PetscRandomDestroy(&random));
  PetscFunctionReturn(0);
}

/* A softplus with a threshold: small below it, but never zero, so no sparse format would help. */
static PetscErrorCode Activate(const Layer *layer, Mat H)
{
  const PetscReal threshold = 16;
  PetscScalar    *values;
  PetscInt        first, end, stride;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(H, &first, &end));
  PetscCall(MatDenseGetLDA(H, &stride));
  PetscCall(MatDenseGetArray(H, &values));
  for (PetscInt64 neuron = 0; neuron < layer->neurons; neuron++)
    for (PetscInt64 token = first; token < end; token++) {
      const PetscInt64 apart = token * layer->topics / layer->tokens - neuron * layer->topics / layer->neurons;
      PetscScalar     *value = &values[neuron * stride + token - first];

      *value = log1p(PetscExpReal(2 * *value + 18.0 / (1 + (PetscReal)(apart * apart)) - threshold));
    }
  PetscCall(MatDenseRestoreArray(H, &values));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Layer            layer     = {2048, 4096, 1024, 16};
  PetscReal        tolerance = 1e-3, norm, error;
  PetscLogDouble   times[3];
  EsslaSpammReport report;
  Mat              H, W, exact, Y;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-tokens", &layer.tokens, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-neurons", &layer.neurons, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-outputs", &layer.outputs, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-topics", &layer.topics, NULL));
  PetscCheck(layer.tokens > 0 && layer.neurons > 0 && layer.outputs > 0 && layer.topics > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-tokens, -neurons, -outputs and -topics must be positive");
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-tolerance", &tolerance, NULL));
  PetscCall(CreateRandom(layer.tokens, layer.neurons, &H));
  PetscCall(CreateRandom(layer.neurons, layer.outputs, &W));
  PetscCall(Activate(&layer, H));

  /* The first round allocates, and the second is timed. A norm waits for the GPU. */
  for (MatReuse reuse = MAT_INITIAL_MATRIX; reuse <= MAT_REUSE_MATRIX; reuse++) {
    PetscCall(PetscTime(&times[0]));
    PetscCall(MatESSLASpAMM(H, W, ESSLA_GOAL_RELATIVE_ERROR, tolerance, reuse, &Y, &report));
    PetscCall(MatNorm(Y, NORM_FROBENIUS, &norm));
    PetscCall(PetscTime(&times[1]));
    PetscCall(MatMatMult(H, W, reuse, PETSC_DEFAULT, &exact));
    PetscCall(MatNorm(exact, NORM_FROBENIUS, &norm));
    PetscCall(PetscTime(&times[2]));
  }
  PetscCall(MatAXPY(Y, -1, exact, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(Y, NORM_FROBENIUS, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "SpAMM %.4f s with %.1f%% skipped, dense %.4f s; relative error %.2g, guaranteed %.2g\n",
                        times[1] - times[0], 100 * report.skipped, times[2] - times[1], (double)(error / norm), report.bound / norm));
  PetscCheck(error <= report.bound + 1e-13 * norm, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The error exceeds its bound");

  PetscCall(MatDestroy(&H));
  PetscCall(MatDestroy(&W));
  PetscCall(MatDestroy(&exact));
  PetscCall(MatDestroy(&Y));
  PetscCall(PetscFinalize());
  return 0;
}
