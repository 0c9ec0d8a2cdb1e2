#include "bench.h"
#include "gpu.h"
#include "peers/peers.h"
#include "report/report.h"

static const double PROGRESS_SECONDS = 10; /* between lines of progress, which share a terminal with the table */

static PetscErrorCode FindCpuLayouts(Bench *bench)
{
  const Machine *machine = &bench->machine;

  PetscFunctionBeginUser;
  bench->layouts |= bench->settings.layouts;
  if (machine->ranks == 1 && bench->layouts & ~BIT(LAYOUT_CORE)) {
    PetscCall(PetscPrintf(machine->comm, "Skipped threads and ranks: they take as many cores as the run has ranks, and it has one.\n"));
    bench->layouts &= BIT(LAYOUT_CORE);
  } else if (machine->usable_cores < machine->ranks && bench->layouts & BIT(LAYOUT_THREADS)) {
    PetscCall(PetscPrintf(machine->comm, "Skipped threads: rank 0 may use %d of the %d cores needed. Try mpiexec --bind-to none.\n",
                          machine->usable_cores, machine->ranks));
    bench->layouts &= ~BIT(LAYOUT_THREADS);
  }
  if (bench->peers & (MKL_PEERS | MKL_SPMM_PEERS)) {
    PetscCall(MKLLoad(bench->mkl, sizeof bench->mkl));
    if (!bench->mkl[0]) {
      PetscCall(PetscPrintf(machine->comm, "Skipped MKL: build with MKLROOT=FOLDER to race it.\n"));
      bench->peers &= ~(unsigned)(MKL_PEERS | MKL_SPMM_PEERS);
    }
  }
  if (bench->peers & BIT(PEER_GRAPHBLAS) && bench->with_targets && bench->settings.suites & BIT(SUITE_SPGEMM)) {
    PetscCall(GraphBLASLoad(bench->graphblas, sizeof bench->graphblas));
    if (!bench->graphblas[0]) {
      PetscCall(PetscPrintf(machine->comm, "Skipped GraphBLAS: install it, or build with GRAPHBLAS_ROOT=FOLDER, to race it.\n"));
      bench->peers &= ~BIT(PEER_GRAPHBLAS);
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode FindGpu(Bench *bench)
{
  const Machine *machine             = &bench->machine;
  char           cause[CAUSE_LENGTH] = "";

  PetscFunctionBeginUser;
  if (!PetscDefined(HAVE_CUDA)) PetscCall(PetscStrncpy(cause, "this PETSc was built without CUDA", sizeof cause));
  else if (machine->rank == 0 && essla_device_available(ESSLA_DEVICE_CUDA))
    PetscCall(PetscStrncpy(cause, essla_last_error(), sizeof cause));
  PetscCallMPI(MPI_Bcast(cause, sizeof cause, MPI_CHAR, 0, machine->comm));
  if (cause[0]) {
    PetscCheck(!bench->settings.devices_given, machine->comm, PETSC_ERR_SUP, "cannot race on the GPU: %s", cause);
    PetscCall(PetscPrintf(machine->comm, "Skipped the GPU: %s\n", cause));
  } else {
    bench->layouts |= BIT(LAYOUT_GPU);
    if (machine->rank == 0) PetscCall(GpuGetName(bench->gpu, sizeof bench->gpu));
    if (machine->rank == 0) PetscCall(ESSLAWarmUpGpu());
  }
  PetscFunctionReturn(0);
}

PetscErrorCode BenchBegin(MPI_Comm comm, bool with_suites, Bench *bench)
{
  PetscFunctionBeginUser;
  *bench = (Bench){.with_targets = with_suites, .start = MPI_Wtime()};
  PetscCall(SettingsFromOptions(comm, with_suites, &bench->settings));
  PetscCall(MachineCreate(comm, &bench->machine));
  bench->peers = bench->settings.peers | ENTRANTS;
  if (bench->settings.devices & BIT(ESSLA_DEVICE_CPU)) PetscCall(FindCpuLayouts(bench));
  if (bench->settings.devices & BIT(ESSLA_DEVICE_CUDA)) PetscCall(FindGpu(bench));
  PetscCheck(bench->layouts, comm, PETSC_ERR_USER_INPUT, "none of the layouts asked for can run");
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (bench->layouts & BIT(layout) && layout != LAYOUT_RANKS) PetscCall(MachineMeasureBandwidth(&bench->machine, layout));
  if (bench->machine.rank == 0) {
    PetscCall(ReportWriteJson(bench, false));
    ReportPrintHeading(bench);
  }
  PetscFunctionReturn(0);
}

unsigned BenchLayouts(const Bench *bench, EsslaDevice device)
{
  return bench->layouts & (device == ESSLA_DEVICE_CUDA ? BIT(LAYOUT_GPU) : CPU_LAYOUTS);
}

/* Whole lines, because Open MPI 5 holds back a partial one and then sends it to stdout. */
void BenchProgress(Bench *bench, const char *section, const char *name)
{
  const double elapsed = MPI_Wtime() - bench->start;

  if (bench->machine.rank > 0 || elapsed < bench->next_progress) return;
  fprintf(stderr, "[%.0f s, %d races done] %s: %s\n", elapsed, bench->result_count, section, name);
  bench->next_progress = elapsed + PROGRESS_SECONDS;
}

PetscErrorCode BenchRecord(Bench *bench, const Result *result)
{
  PetscFunctionBeginUser;
  if (bench->machine.rank > 0) PetscFunctionReturn(0);
  Result *results = realloc(bench->results, (bench->result_count + 1) * sizeof *results);
  PetscCheck(results, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for the results");
  bench->results                        = results;
  bench->results[bench->result_count++] = *result;
  ReportPrintLatest(bench);
  PetscCall(ReportWriteJson(bench, false));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchEnd(Bench *bench)
{
  int failures = 0;

  PetscFunctionBeginUser;
  if (bench->machine.rank == 0) {
    ReportPrintSummary(bench);
    PetscCall(ReportWriteJson(bench, true));
  }
  for (int i = 0; i < bench->result_count; i++)
    for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) failures += result_failed(&bench->results[i], layout);
  free(bench->results);
  PetscCall(MachineDestroy(&bench->machine));
  PetscCallMPI(MPI_Bcast(&failures, 1, MPI_INT, 0, bench->machine.comm));
  PetscCheck(!failures, bench->machine.comm, PETSC_ERR_PLIB, "ESSLA gave an error or a wrong result in %d races", failures);
  PetscFunctionReturn(0);
}
