/* The goal of a matrix's approximate products. Each kind has an option of its own. */
#include "spamm.h"

enum { GOALS = ESSLA_GOAL_RELATIVE_ERROR + 1 };

static const struct {
  const char *name, *help;
} options[GOALS] = {{"-mat_essla_spamm_threshold", "SpAMM skips the tile products whose norms multiply to less"},
                    {"-mat_essla_spamm_share", "The share of tile products that SpAMM keeps"},
                    {"-mat_essla_spamm_tolerance", "The Frobenius error that SpAMM may make"},
                    {"-mat_essla_spamm_relative_tolerance", "The same, over the norm of the product"}};

static PetscErrorCode Adopt(Goal goal, PetscInt64 settings[])
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_check_goal(goal));
  settings[SETTING_SPAMM_GOAL]  = goal.kind;
  settings[SETTING_SPAMM_VALUE] = (MatESSLAReal){.real = goal.value}.setting;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AdoptGiven(const PetscBool given[], const PetscReal value[], PetscInt64 settings[])
{
  PetscFunctionBegin;
  for (int kind = 0, earlier = -1; kind < GOALS; kind++) {
    if (!given[kind]) continue;
    PetscCheck(earlier < 0, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP, "Give %s or %s, not both", options[earlier].name, options[kind].name);
    PetscCall(Adopt((Goal){(EsslaGoal)kind, value[kind]}, settings));
    earlier = kind;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAReadGoal(PetscOptions database, const char prefix[], PetscInt64 settings[])
{
  PetscBool given[GOALS];
  PetscReal value[GOALS] = {0};

  PetscFunctionBegin;
  for (int kind = 0; kind < GOALS; kind++) PetscCall(PetscOptionsGetReal(database, prefix, options[kind].name, &value[kind], &given[kind]));
  PetscCall(AdoptGiven(given, value, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAOfferGoal(OptionItems PetscOptionsObject, PetscInt64 settings[])
{
  PetscBool given[GOALS];
  PetscReal value[GOALS] = {0};

  PetscFunctionBegin;
  value[settings[SETTING_SPAMM_GOAL]] = (MatESSLAReal){.setting = settings[SETTING_SPAMM_VALUE]}.real;
  for (int kind = 0; kind < GOALS; kind++)
    PetscCall(PetscOptionsReal(options[kind].name, options[kind].help, "MatESSLASetSpAMMGoal", value[kind], &value[kind], &given[kind]));
  PetscCall(AdoptGiven(given, value, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetSpAMMGoal - Sets how much the product algorithm `MATPRODUCTALGORITHMSPAMM` may skip

  Logically Collective

  Input Parameters:
+ A     - the matrix; other types ignore the call
. goal  - `ESSLA_GOAL_THRESHOLD`, `ESSLA_GOAL_SHARE`, `ESSLA_GOAL_ERROR` or `ESSLA_GOAL_RELATIVE_ERROR`
- value - the threshold, the share of tile products to keep, or the tolerance

  Options Database Keys:
+ -mat_essla_spamm_threshold tau          - the threshold
. -mat_essla_spamm_share share            - the share
. -mat_essla_spamm_tolerance tol          - the error
- -mat_essla_spamm_relative_tolerance tol - the relative error

  Level: intermediate

  Note:
  A product follows its first ESSLA operand. The default is a threshold of 0, which gives the exact product.

.seealso: `MATESSLA`, `MatESSLAGetSpAMMGoal()`, `MatESSLAGetSpAMMReport()`, `MatProductSetAlgorithm()`
@*/
PetscErrorCode MatESSLASetSpAMMGoal(Mat A, EsslaGoal goal, PetscReal value)
{
  PetscInt64 settings[SETTINGS];

  PetscFunctionBegin;
  PetscCall(Adopt((Goal){goal, value}, settings));
  PetscCall(MatESSLASet(A, SETTING_SPAMM_GOAL, settings[SETTING_SPAMM_GOAL]));
  PetscCall(MatESSLASet(A, SETTING_SPAMM_VALUE, settings[SETTING_SPAMM_VALUE]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetSpAMMGoal - Gets the setting of `MatESSLASetSpAMMGoal()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameters:
+ goal  - what the value stands for
- value - the threshold, the share or the tolerance

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetSpAMMGoal()`
@*/
PetscErrorCode MatESSLAGetSpAMMGoal(Mat A, EsslaGoal *goal, PetscReal *value)
{
  PetscInt64   kind = 0;
  MatESSLAReal real = {0};

  PetscFunctionBegin;
  MatESSLACheckOutput(goal);
  MatESSLACheckOutput(value);
  PetscCall(MatESSLAGet(A, SETTING_SPAMM_GOAL, &kind));
  PetscCall(MatESSLAGet(A, SETTING_SPAMM_VALUE, &real.setting));
  *goal  = (EsslaGoal)kind;
  *value = real.real;
  PetscFunctionReturn(PETSC_SUCCESS);
}
