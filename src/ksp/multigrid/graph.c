/* The levels below the finest as one CUDA graph. Their kernels are shorter than a launch, and their arrays never move. The finest
   level's are the caller's, or shared with other solvers. */
#include "multigrid.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>

/* A graph cannot hold what waits for the host, and a lone kernel gains nothing. */
static PetscBool GraphPays(const PC_ESSLA *mg)
{
  return (PetscBool)(mg->settings.use_graph && mg->place.device == ESSLA_DEVICE_CUDA && mg->place.ranks == 1 &&
                     mg->coarse.method != BY_KSP && !essla_package.verify && mg->level_count > 2);
}

PetscErrorCode GraphCapture(const Pass *pass)
{
  PC_ESSLA      *mg    = pass->mg;
  Graph         *graph = &mg->graphs[pass->operation];
  void          *usual = mg->place.run.stream;
  cudaStream_t   stream; /* PETSc's default stream cannot be captured */
  cudaGraph_t    kernels = NULL;
  PetscLogDouble before, after;

  PetscFunctionBegin;
  if (!GraphPays(mg)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscGetFlops(&before));
  PetscCallCUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  PetscCallCUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  HierarchyUseStream(mg, stream);
  const PetscErrorCode error = CycleBelow(pass, 0);
  HierarchyUseStream(mg, usual);
  cudaError_t status = cudaStreamEndCapture(stream, &kernels);
  if (!error && !status) status = cudaGraphInstantiateWithFlags((cudaGraphExec_t *)&graph->executable, kernels, 0);
  if (kernels) (void)cudaGraphDestroy(kernels);
  (void)cudaStreamDestroy(stream);
  PetscCall(error);
  PetscCallCUDA(status);
  PetscCall(PetscGetFlops(&after));
  graph->flops      = after - before;
  graph->is_counted = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GraphLaunch(const Pass *pass)
{
  Graph *graph = &pass->mg->graphs[pass->operation];

  PetscFunctionBegin;
  PetscCallCUDA(cudaGraphLaunch(graph->executable, pass->mg->place.run.stream));
  if (!graph->is_counted) PetscCall(PetscLogGpuFlops(graph->flops));
  graph->is_counted = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void GraphDestroy(Graph *graph)
{
  if (graph->executable) (void)cudaGraphExecDestroy(graph->executable);
  graph->executable = NULL;
}

#else

PetscErrorCode GraphCapture(PETSC_UNUSED const Pass *pass)
{
  return PETSC_SUCCESS;
}

PetscErrorCode GraphLaunch(PETSC_UNUSED const Pass *pass)
{
  return MatESSLARequireCUDA();
}

void GraphDestroy(PETSC_UNUSED Graph *graph) {}

#endif
