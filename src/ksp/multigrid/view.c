/* The preconditioner's view. */
#include "multigrid.h"

static PetscErrorCode ViewLevels(PC pc, PetscViewer viewer)
{
  const PC_ESSLA *mg = pc->data;
  PetscReal       complexity;
  int             visits = 1;

  PetscFunctionBegin;
  PetscCall(PCESSLAGetOperatorComplexity(pc, &complexity));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%" PetscInt_FMT " levels on the %s, operator complexity %.3f\n", mg->level_count,
                                   mg->place.device == ESSLA_DEVICE_CUDA ? "GPU" : "CPU", complexity));
  if (mg->modes > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "block size %" PetscInt_FMT ", modes %" PetscInt_FMT "\n", mg->block, mg->modes));
  PetscCall(PetscViewerASCIIPrintf(viewer, "level        rows       entries  ranks  visits  precision  largest eigenvalue\n"));
  for (PetscInt depth = 0; depth < mg->level_count; depth++) {
    const Level *level      = &mg->levels[depth];
    const bool   is_solved  = LevelIsSolved(mg, depth);
    char         radius[32] = "";

    if (level->twice) visits *= 2;
    if (!is_solved) (void)snprintf(radius, sizeof radius, "%20.3f", level->radius);
    PetscCall(PetscViewerASCIIPrintf(viewer, "%5" PetscInt_FMT "%12" PetscInt_FMT "%14lld%7" PetscInt_FMT "%8d%11s%s\n", depth,
                                     level->A->rows->N, (long long)level->entries, level->ranks, visits,
                                     is_solved || mg->scalar == ESSLA_SCALAR_FLOAT64 ? "fp64" : "fp32", radius));
  }
  if (mg->fp64_reason) PetscCall(PetscViewerASCIIPrintf(viewer, "the cycle is in fp64, since %s\n", mg->fp64_reason));
  if (mg->graphs[ESSLA_NORMAL].executable) PetscCall(PetscViewerASCIIPrintf(viewer, "the coarse levels run as a CUDA graph\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewTimes(const PC_ESSLA *mg, PetscViewer viewer)
{
  const PetscLogDouble *steps                   = mg->seconds;
  PetscLogDouble        phases[TRANSFER_PHASES] = {0};

  PetscFunctionBegin;
  for (PetscInt depth = 0; depth + 1 < mg->level_count; depth++)
    for (int phase = 0; phase < TRANSFER_PHASES; phase++) phases[phase] += mg->levels[depth].transfer.seconds[phase];
  PetscCall(PetscViewerASCIIPrintf(viewer, "set-ups: %" PetscInt_FMT " full, %" PetscInt_FMT " numeric; the latest took %.4f s\n",
                                   mg->full_set_ups, mg->numeric_set_ups, steps[STEP_WHOLE]));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "  aggregation %.4f, prolongators %.4f, Galerkin products %.4f, smoothers %.4f, packing %.4f, coarsest level %.4f\n",
      phases[PHASE_AGGREGATE], phases[PHASE_PROLONGATOR], phases[PHASE_GALERKIN], steps[STEP_SMOOTHERS], steps[STEP_PACKING],
      steps[STEP_COARSE]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewCoarse(const Coarse *coarse, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (coarse->method == BY_SMOOTHER) PetscCall(PetscViewerASCIIPrintf(viewer, "coarsest level: the smoother\n"));
  else if (coarse->method == BY_KSP) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "coarsest level: a KSP\n"));
    PetscCall(KSPView(coarse->ksp, viewer));
  } else if (coarse->nullity == 0) PetscCall(PetscViewerASCIIPrintf(viewer, "coarsest level: a dense inverse\n"));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer, "coarsest level: a dense pseudo-inverse, with a null space of dimension %" PetscInt_FMT "\n",
                                     coarse->nullity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCView_ESSLA(PC pc, PetscViewer viewer)
{
  const PC_ESSLA *mg = pc->data;
  PetscBool       ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "smoothed aggregation with threshold %g, and Chebyshev smoothers of degree %" PetscInt_FMT "\n",
                                   mg->settings.threshold, mg->settings.degree));
  if (*mg->cause) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", mg->cause));
  else if (mg->complete) {
    PetscCall(ViewLevels(pc, viewer));
    PetscCall(ViewTimes(mg, viewer));
    PetscCall(ViewCoarse(&mg->coarse, viewer));
  }
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
