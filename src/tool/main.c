/* essla COMMAND FILE [PETSc options] */
#include "tool/commands.h"
#include "tool/failure.h"
#include "tool/load.h"

#include <errno.h>
#include <petscessla.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>

static const char usage[] = "usage: essla info|spy|solve|bench FILE [options]\n"
                            "       essla calibrate [options]\n"
                            "       essla run [options] -- PROGRAM [ARGUMENTS]\n"
                            "  info       explain the tiles that ESSLA chooses, and predict every candidate's time: -json, -columns N\n"
                            "  spy        draw the tiles: -o PICTURE.svg, -colour form|precision\n"
                            "  solve      solve a linear system with the matrix\n"
                            "  bench      time its product with ESSLA and with the peers: -bench_devices cpu,cuda, -bench_peers LIST,\n"
                            "             -bench_layouts core,threads,ranks, -bench_rounds N, -bench_repeat_nonzeros N, -bench_seed N,\n"
                            "             -bench_json FILE\n"
                            "  calibrate  measure this machine, for -essla_profile: -o PROFILE, -devices cpu,cuda, -seconds N\n"
                            "  run        start a PETSc program with the plugin loaded\n"
                            "FILE is Matrix Market or PETSc binary, plain or gzip. PETSc's and ESSLA's options apply too.\n"
                            "With a complex PETSc the commands are solve and run.\n";

typedef PetscErrorCode Command(Mat A, const char *name);

static Command *FindCommand(const char *name)
{
  if (!strcmp(name, "solve")) return ToolSolve;
#if !defined(PETSC_USE_COMPLEX)
  if (!strcmp(name, "info")) return ToolInfo;
  if (!strcmp(name, "spy")) return ToolSpy;
  if (!strcmp(name, "bench")) return ToolBench;
#endif
  return NULL;
}

static bool IsFlag(const char *word, const char *name)
{
  return word[0] == '-' && !strcmp(word + (word[1] == '-' ? 2 : 1), name);
}

static bool IsSameFile(const char *path, const char *other)
{
  struct stat first, second;

  return !stat(path, &first) && !stat(other, &second) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static PetscErrorCode SpareInput(const char *input, const char *output_option)
{
  char output[PETSC_MAX_PATH_LEN] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, output_option, output, sizeof output, NULL));
  PetscCheck(!IsSameFile(input, output), PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s would overwrite the matrix in %s", output_option,
             output);
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(int argc, char **argv)
{
  MPI_Comm comm = PETSC_COMM_WORLD;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCheck(argc > 1, comm, PETSC_ERR_USER_INPUT, "no command given\n%s", usage);
  signal(SIGPIPE, SIG_DFL); /* PETSc would report `essla ... | head` as a crash */
  PetscCall(PetscESSLAInitializePackage());
#if defined(PETSC_USE_COMPLEX)
  PetscCheck(FindCommand(argv[1]), comm, PETSC_ERR_SUP, "with a complex PETSc the commands are solve and run, not '%s'", argv[1]);
#else
  if (!strcmp(argv[1], "calibrate")) {
    PetscCheck(argc == 2 || argv[2][0] == '-', comm, PETSC_ERR_USER_INPUT, "calibrate reads no FILE; name its output with -o %s", argv[2]);
    PetscFunctionReturn(ToolCalibrate(comm));
  }
#endif
  Command *command = FindCommand(argv[1]);
  PetscCheck(command, comm, PETSC_ERR_USER_INPUT, "unknown command '%s'\n%s", argv[1], usage);
  PetscCheck(argc > 2 && argv[2][0] != '-', comm, PETSC_ERR_USER_INPUT, "%s needs a FILE, before any options\n%s", argv[1], usage);
  PetscCheck(argc == 3 || argv[3][0] == '-', comm, PETSC_ERR_USER_INPUT, "%s takes one FILE, so '%s' is one too many", argv[1], argv[3]);
  if (!strcmp(argv[1], "spy")) PetscCall(SpareInput(argv[2], "-o"));
  if (!strcmp(argv[1], "bench")) PetscCall(SpareInput(argv[2], "-bench_json"));
  PetscCall(ToolLoadMatrix(comm, argv[2], MATAIJ, &A));
  PetscCall(command(A, argv[2]));
  PetscCall(MatDestroy(&A));
  PetscCheck(fflush(stdout) == 0 && !ferror(stdout), PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "cannot write the output: %s", strerror(errno));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  if (argc == 2 && (IsFlag(argv[1], "h") || IsFlag(argv[1], "help"))) return fputs(usage, stdout) == EOF;
  if (argc == 2 && IsFlag(argv[1], "version")) return puts("essla " ESSLA_VERSION) == EOF;
  if (argc > 1 && !strcmp(argv[1], "run")) ToolRun(argc - 2, argv + 2);

  PetscCall(PetscPushErrorHandler(ToolRecordFailure, NULL));
  if (PetscInitialize(&argc, &argv, NULL, usage) || ToolWatchForFailure() || Run(argc, argv) || PetscFinalize()) return ToolReportFailure();
  return EXIT_SUCCESS;
}
