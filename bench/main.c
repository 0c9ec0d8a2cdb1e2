/* essla-bench: races ESSLA against its peers, and holds the figures against its targets. */
#include "suites/suites.h"
#include "tool/failure.h"

static const char usage[] = "usage: mpiexec -n CORES --bind-to none essla-bench [options]\n"
                            "  -bench_suites LIST        spmv,prolongators,end-to-end,spmm,tiling,spgemm,ex56,superlu,\n"
                            "                            precision,krylov,multigrid\n"
                            "  -bench_families LIST      lap7,var27,fem3,mesh,tet,var27n,rmat,pruned,real,repeated,ex56\n"
                            "  -bench_matrices FOLDER    the real matrices and the mesh\n"
                            "  -bench_real LIST          names or wildcards that choose among the real matrices\n"
                            "  -bench_devices LIST       cpu,cuda\n"
                            "  -bench_layouts LIST       core,threads,ranks\n"
                            "  -bench_peers LIST         aij,sell,baij,mkl,mkl-sym,mkl-bsr,aijcusparse,cusparse-1,cusparse-2,\n"
                            "                            mkl-row,mkl-col,cusparse-row,cusparse-col,graphblas,cusparse,superlu,sweep,\n"
                            "                            exact,single,magnitude,separate,boomeramg\n"
                            "  -bench_nonzeros N         the size of the families\n"
                            "  -bench_repeat_nonzeros N  the size that small matrices are repeated to\n"
                            "  -bench_solver_nonzeros N  the size for GAMG's set-up and the end-to-end races\n"
                            "  -bench_spmm_nonzeros N    the size of the families in spmm\n"
                            "  -bench_dense_bytes N      the most that the dense operands take\n"
                            "  -bench_columns LIST       of the dense operands\n"
                            "  -bench_spgemm_nonzeros N  the size of the families in spgemm\n"
                            "  -bench_lu_rows N          the size of the families in superlu\n"
                            "  -bench_ksp_nonzeros N     the size of the families in krylov and multigrid\n"
                            "  -bench_ex56_times FILE    the output of bench/ex56.sh\n"
                            "  -bench_rounds N           samples of each contender\n"
                            "  -bench_seed N\n"
                            "  -bench_json FILE\n";

static SuiteRunner *const suites[SUITE_COUNT] = {RaceSpMV, RaceProlongators, RaceEndToEnd,  RaceSpMM,   RaceTiling,   RaceSpGEMM,
                                                 RaceEx56, RaceSuperLU,      RacePrecision, RaceKrylov, RaceMultigrid};

static PetscErrorCode Run(void)
{
  Bench bench;

  PetscFunctionBeginUser;
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(BenchBegin(PETSC_COMM_WORLD, true, &bench));
  for (EsslaDevice device = ESSLA_DEVICE_CPU; device <= ESSLA_DEVICE_CUDA; device++)
    for (Suite suite = 0; suite < SUITE_COUNT; suite++)
      if (BenchLayouts(&bench, device) && bench.settings.suites & BIT(suite)) PetscCall(suites[suite](&bench, device));
  PetscCall(BenchEnd(&bench));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  if (argc == 2 && (!strcmp(argv[1], "-help") || !strcmp(argv[1], "--help"))) return fputs(usage, stdout) == EOF;

  PetscCall(PetscPushErrorHandler(ToolRecordFailure, NULL));
  /* The GPU races on one rank, so it needs nothing of MPI. */
  if (PetscDefined(HAVE_CUDA)) PetscCall(PetscOptionsSetValue(NULL, "-use_gpu_aware_mpi", "0"));
  if (PetscInitialize(&argc, &argv, NULL, usage) || ToolWatchForFailure() || Run() || PetscFinalize()) return ToolReportFailure();
  return EXIT_SUCCESS;
}
