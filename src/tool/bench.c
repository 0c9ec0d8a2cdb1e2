/* essla bench FILE: the race of `make bench`, on the user's matrix. */
#include "../../bench/peers/peers.h"
#include "tool/commands.h"

/* The race keeps the whole matrix on rank 0, and deals it out itself. */
static PetscErrorCode GatherProblem(Mat A, PetscMPIInt rank, const char *name, Problem *problem)
{
  PetscInt rows, columns, block_size;
  Mat     *whole;

  PetscFunctionBeginUser;
  *problem = (Problem){0};
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(MatGetBlockSize(A, &block_size));
  PetscCall(ToolGather(A, &whole));
  if (rank == 0) PetscCall(ProblemFromMat(whole[0], name, GROUP_NONE, problem));
  problem->block_size = rows == columns ? block_size : 1;
  PetscCall(MatDestroySubMatrices(1, &whole));
  PetscFunctionReturn(0);
}

/* A small matrix is raced as it is, and then repeated to leave the cache. A large one is raced once, packed. */
static PetscErrorCode RaceOnDevice(Bench *bench, EsslaDevice device, Mat A, const char *name)
{
  const int64_t out_of_cache = bench->settings.repeat_nonzeros[device];
  Contest       contest      = {"as it is", OPERATION_MULT, false, BenchLayouts(bench, device), SPMV_PEERS, ProductSetUp};
  Problem       problem;
  MatInfo       info;

  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCheck(info.nz_used > 0, bench->machine.comm, PETSC_ERR_USER_INPUT, "%s has no entries, so there is no product to time", name);
  PetscCall(GatherProblem(A, bench->machine.rank, name, &problem));
  if (info.nz_used < (double)out_of_cache) {
    contest.as_is = true;
    PetscCall(Race(bench, &contest, &problem));
    PetscCall(ProblemRepeat(out_of_cache, bench->settings.seed, &problem));
    contest.section = "repeated";
    contest.as_is   = false;
  }
  PetscCall(Race(bench, &contest, &problem));
  csr_free(&problem.matrix);
  PetscFunctionReturn(0);
}

PetscErrorCode ToolBench(Mat A, const char *name)
{
  const char *slash = strrchr(name, '/');
  Bench       bench;

  PetscFunctionBeginUser;
  PetscCall(BenchBegin(PetscObjectComm((PetscObject)A), false, &bench));
  for (EsslaDevice device = ESSLA_DEVICE_CPU; device <= ESSLA_DEVICE_CUDA; device++)
    if (BenchLayouts(&bench, device)) PetscCall(RaceOnDevice(&bench, device, A, slash ? slash + 1 : name));
  PetscCall(BenchEnd(&bench));
  PetscFunctionReturn(0);
}
