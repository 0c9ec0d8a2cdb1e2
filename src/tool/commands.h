/* The subcommands of essla. Each is collective, and gets the file's matrix as plain AIJ, with the file's name. */
#ifndef ESSLA_TOOL_COMMANDS_H
#define ESSLA_TOOL_COMMANDS_H

#include <petscmat.h>

PetscErrorCode ToolInfo(Mat A, const char *name);
PetscErrorCode ToolSolve(Mat A, const char *name);
PetscErrorCode ToolBench(Mat A, const char *name);

/* Converts in place to -mat_type, essla by default, and applies the matrix options. */
PetscErrorCode ToolConvertFromOptions(Mat A);

#endif
