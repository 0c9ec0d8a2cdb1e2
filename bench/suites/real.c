/* The walk through the folder of real matrices. */
#include "suites.h"
#include "tool/matrix_market.h"

#include <glob.h>

/* The problem takes the file's name, without its folder and extensions. */
static PetscErrorCode ReadProblem(const char *path, Problem *problem)
{
  const char *name = strrchr(path, '/') + 1;
  FileMatrix  file;
  FileError   error;

  PetscFunctionBeginUser;
  PetscCheck(matrix_market_read(path, &file, &error), PETSC_COMM_SELF, PETSC_ERR_FILE_READ, "%s", error.message);
  *problem = (Problem){.group = GROUP_REAL, .block_size = 1};
  PetscCall(PetscSNPrintf(problem->name, sizeof problem->name, "%.*s", (int)(strstr(name, ".mtx") - name), name));
  if (file.imaginary) {
    PetscCall(PetscStrncpy(problem->skipped, "the matrix is complex", sizeof problem->skipped));
    file_matrix_free(&file);
  } else {
    problem->matrix    = (Csr){file.rows, file.columns, file.row_start, file.column_index, file.values};
    problem->symmetric = csr_is_symmetric(&problem->matrix);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SuiteRaceReal(Bench *bench, const Contest *contest, ProblemRacer *race)
{
  const Settings *settings = &bench->settings;
  char            pattern[PETSC_MAX_PATH_LEN + 2 * NAME_LENGTH];
  glob_t          files;

  PetscFunctionBeginUser;
  if (!settings->folder[0]) {
    PetscCall(
        Race(bench, contest, &(Problem){.name = "real", .skipped = "the matrices come from -bench_matrices FOLDER", .group = GROUP_REAL}));
    PetscFunctionReturn(0);
  }
  PetscCall(PetscSNPrintf(pattern, sizeof pattern, "%s/{%s}.mtx{,.gz}", settings->folder, settings->real_pattern));
  PetscCheck(!glob(pattern, GLOB_BRACE, NULL, &files), bench->machine.comm, PETSC_ERR_USER_INPUT, "no file matches %s", pattern);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    Problem problem = {0};

    if (bench->machine.rank == 0) PetscCall(ReadProblem(files.gl_pathv[i], &problem));
    PetscCall(race(bench, contest, &problem));
    csr_free(&problem.matrix);
  }
  globfree(&files);
  PetscFunctionReturn(0);
}
