/* The subcommands of essla. Each is collective, and gets the file's matrix as plain AIJ, with the file's name. */
#ifndef ESSLA_TOOL_COMMANDS_H
#define ESSLA_TOOL_COMMANDS_H

#include <petscmat.h>
#include <stdbool.h>

#define CALL_CORE(call) PetscCheck((call) == ESSLA_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", essla_last_error())

PetscErrorCode ToolInfo(Mat A, const char *name);
PetscErrorCode ToolSpy(Mat A, const char *name);
PetscErrorCode ToolSolve(Mat A, const char *name);
PetscErrorCode ToolBench(Mat A, const char *name);

/* This one reads no matrix. Its second part corrects the profile in use. */
PetscErrorCode ToolCalibrate(MPI_Comm comm);
PetscErrorCode ToolCalibrateRanks(MPI_Comm comm, PetscMPIInt ranks);

/* This one comes before PETSc starts, and becomes the program that the words name. */
_Noreturn void ToolRun(int count, char *const words[]);

/* Converts in place to -mat_type, essla by default, and applies the matrix options. */
PetscErrorCode ToolConvertFromOptions(Mat A);

/* One submatrix, which is all of A on rank 0 and has no rows elsewhere. */
PetscErrorCode ToolGather(Mat A, Mat *whole[]);

#endif
