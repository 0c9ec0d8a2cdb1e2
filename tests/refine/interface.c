/* That it is a proper KSP. */
#include "trials.h"

enum { LONGEST_HISTORY = 200 };

typedef struct {
  PetscInt calls;
  double   norms[LONGEST_HISTORY], worst_mismatch;
} Watch;

static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Watch *watch = context;
  double built;
  Vec    r;

  PetscFunctionBeginUser;
  DEMAND(iteration == watch->calls && iteration < LONGEST_HISTORY, "call %" PetscInt_FMT " is for iteration %" PetscInt_FMT, watch->calls,
         iteration);
  watch->norms[watch->calls++] = norm;
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
  PetscCall(VecNorm(r, NORM_2, &built));
  PetscCall(VecDestroy(&r));
  watch->worst_mismatch = fmax(watch->worst_mismatch, fabs(log(built / norm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MonitorsAndHistory(const char *method)
{
  const PetscReal *history;
  PetscInt         length;
  Watch            watch = {0};
  System           system;
  Result           result;
  double           last, size;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, "-ksp_essla_restart 20"));
  PetscCall(KSPSetResidualHistory(system.ksp, NULL, LONGEST_HISTORY, PETSC_TRUE));
  PetscCall(KSPMonitorSet(system.ksp, Monitor, &watch, NULL));
  PetscCall(SolveSystem(&system, &result));
  DEMAND(watch.calls == result.iterations + 1 && watch.worst_mismatch < 0.2, "%" PetscInt_FMT " calls, whose norms are off by up to %g",
         watch.calls, watch.worst_mismatch);
  PetscCall(KSPMonitorCancel(system.ksp));
  PetscCall(SolveSystem(&system, &result));
  PetscCall(KSPGetResidualHistory(system.ksp, &history, &length));
  DEMAND(length == watch.calls, "the history has %" PetscInt_FMT " entries", length);
  for (PetscInt k = 0; k < length; k++) DEMAND(history[k] == watch.norms[k], "the history is not what a monitor sees");
  PetscCall(KSPGetResidualNorm(system.ksp, &last));
  PetscCall(VecNorm(system.b, NORM_2, &size));
  DEMAND(fabs(last / size / result.residual - 1) < 1e-3, "it reports %g, but the true residual is %g", last / size, result.residual);
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  double             below;
  KSPConvergedReason reason;
} Rule;

static PetscErrorCode ApplyRule(PETSC_UNUSED KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                void *rule)
{
  *reason = norm < ((const Rule *)rule)->below ? ((const Rule *)rule)->reason : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

/* The caller's test overrules the tolerances in both directions. */
static PetscErrorCode OwnTest(const char *method)
{
  Rule   rules[] = {{1e-12, KSP_CONVERGED_STEP_LENGTH}, {1e-3, KSP_CONVERGED_STEP_LENGTH}, {1e-3, KSP_DIVERGED_NONSYMMETRIC}};
  System system;
  Result result;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(VecNormalize(system.b, NULL));
  for (size_t k = 0; k < COUNT_OF(rules); k++) {
    PetscCall(UseSolver(&system, PETSC_TRUE, method, ""));
    PetscCall(KSPSetConvergenceTest(system.ksp, ApplyRule, &rules[k], NULL));
    PetscCall(SolveSystem(&system, &result));
    PetscCall(DemandReason(&result, rules[k].reason));
    DEMAND(result.residual < 1.01 * rules[k].below && result.residual > rules[k].below / 30, "it stops at %g", result.residual);
  }
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Endings(const char *method)
{
  static const struct {
    const char        *options;
    KSPConvergedReason reason;
    PetscInt           iterations; /* or -1 */
  } cases[] = {
    {"-ksp_max_it 0", KSP_DIVERGED_ITS, 0},
    {"-ksp_max_it 5", KSP_DIVERGED_ITS, 5},
    {"-ksp_max_it 5 -ksp_converged_maxits", KSP_CONVERGED_ITS, 5},
    {"-ksp_max_it 5 -ksp_norm_type none", KSP_CONVERGED_ITS, 5},
    {"-ksp_max_it 300 -ksp_norm_type none", KSP_CONVERGED_ITS, 300},
    {"-pc_type redundant -ksp_check_norm_iteration 20", KSP_CONVERGED_RTOL, 21},
#if PETSC_VERSION_GE(3, 20, 0)
    {"-pc_type redundant -ksp_min_it 20", KSP_CONVERGED_RTOL, 20},
#endif
    {"-ksp_max_it 300 -ksp_convergence_test skip", KSP_CONVERGED_ITS, 300},
    {"-ksp_atol 1e-2", KSP_CONVERGED_ATOL, -1},
    {"-ksp_divtol 0.5", KSP_DIVERGED_DTOL, 0}
  };
  System system;
  Result theirs, ours;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(SolveWith(&system, PETSC_FALSE, method, "-ksp_max_it 5", &theirs));
  for (size_t k = 0; k < COUNT_OF(cases); k++) {
    PetscCall(SolveWith(&system, PETSC_TRUE, method, cases[k].options, &ours));
    PetscCall(DemandReason(&ours, cases[k].reason));
    DEMAND(cases[k].iterations < 0 || ours.iterations == cases[k].iterations, "%s: %" PetscInt_FMT " iterations", cases[k].options,
           ours.iterations);
    if (cases[k].iterations == 5)
      DEMAND(fabs(ours.residual / theirs.residual - 1) < 1e-3, "%s: the iterate is not PETSc's", cases[k].options);
    if (cases[k].iterations == 300) DEMAND(ours.residual < 1e-14, "going on spoils the residual to %g", ours.residual);
  }
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GuessesAndZeros(const char *method)
{
  System system;
  Result whole, result;
  double size;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "", &whole));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "-ksp_initial_guess_nonzero", &result));
  DEMAND(result.reason == KSP_CONVERGED_RTOL && result.iterations == 0, "it does not accept the solution as a guess");
  PetscCall(VecScale(system.x, 1 + 1e-7));
  PetscCall(SolveSystem(&system, &result));
  PetscCall(DemandConverged(&result));
  DEMAND(result.iterations < 0.8 * whole.iterations, "a good guess takes %" PetscInt_FMT " iterations", result.iterations);
  PetscCall(VecZeroEntries(system.b));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "", &result));
  PetscCall(VecNorm(system.x, NORM_1, &size));
  DEMAND(result.reason > 0 && result.iterations == 0 && size == 0, "a zero right-hand side gives |x| = %g", size);
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deflation(const char *method)
{
  System system;
  Result result;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&(Problem){.side = 8}, &system));
  PetscCall(VecZeroEntries(system.x)); /* PCDEFLATION adds to it, guess or not */
  PetscCall(SolveWith(&system, PETSC_TRUE, method, DEFLATION, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(DemandViewSays(system.ksp, "what deflation took out"));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DemandFailsSoon(System *system, const char *method, const char *options, KSPConvergedReason reason)
{
  Result result;

  PetscFunctionBeginUser;
  PetscCall(SolveWith(system, PETSC_TRUE, method, options, &result));
  PetscCall(DemandReason(&result, reason));
  DEMAND(result.iterations <= 40, "it takes %" PetscInt_FMT " iterations to fail", result.iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each fault is in row 0, so on one rank. The solver then serves a sound system again. */
static PetscErrorCode Faults(const char *method)
{
  System system;
  Vec    sound;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(VecDuplicate(system.b, &sound));
  PetscCall(VecCopy(system.b, sound));
  PetscCall(VecSetValue(system.b, 0, NAN, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(system.b));
  PetscCall(VecAssemblyEnd(system.b));
  PetscCall(DemandFailsSoon(&system, method, "", KSP_DIVERGED_NANORINF));
  PetscCall(VecCopy(sound, system.b));
  PetscCall(SetEntry(system.A, 0, 0, 0));
  PetscCall(DemandFailsSoon(&system, method, "-pc_type bjacobi -sub_pc_type lu -sub_pc_factor_mat_ordering_type natural",
                            KSP_DIVERGED_PC_FAILED));
  PetscCall(SetEntry(system.A, 0, 0, -50));
  if (strcmp(method, KSPCG) == 0) PetscCall(DemandFailsSoon(&system, method, "-pc_type none", KSP_DIVERGED_INDEFINITE_MAT));
  PetscCall(SetEntry(system.A, 0, 1, INFINITY));
  PetscCall(DemandFailsSoon(&system, method, "-ksp_norm_type none", KSP_DIVERGED_NANORINF));
  PetscCall(SetEntry(system.A, 0, 1, NAN));
  PetscCall(DemandFailsSoon(&system, method, "", KSP_DIVERGED_NANORINF));
  PetscCall(FillProblem(&diffusion, system.A));
  PetscCall(KSPSetOperators(system.ksp, system.A, system.A));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(VecDestroy(&sound));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangingOperators(const char *method)
{
  System system, other;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, ""));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_essla_pack", "always"));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(MatScale(system.A, 1e30));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(SetEntry(system.A, 0, 340, 1e29));
  PetscCall(SetEntry(system.A, 340, 0, 1e29));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(KSPSetReusePreconditioner(system.ksp, PETSC_TRUE));
  PetscCall(MatShift(system.A, 1e30));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(SystemCreate(&truss, &other));
  other.ksp  = system.ksp;
  system.ksp = NULL;
  PetscCall(KSPReset(other.ksp));
  PetscCall(KSPSetOperators(other.ksp, other.A, other.A));
  PetscCall(SystemDestroy(&system));
  PetscCall(DemandNarrowSolve(&other));
  PetscCall(SystemDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the preconditioner is reset. */
static PetscErrorCode OtherSizes(const char *method)
{
  System small, large;
  Result result;
  PC     pc;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&(Problem){.side = 4}, &small));
  PetscCall(SystemCreate(&diffusion, &large));
  PetscCall(SolveWith(&small, PETSC_TRUE, method, "-pc_type sor", &result));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const bool refused = KSPSolve(small.ksp, large.b, large.x) == PETSC_ERR_ARG_SIZ;
  PetscCall(PetscPopErrorHandler());
  DEMAND(refused, "vectors of another size are accepted");
  PetscCall(SystemDestroy(&large));
  PetscCall(SystemCreate(&diffusion, &large));
  PetscCall(SolveWith(&small, PETSC_TRUE, method, "-pc_type sor", &result));
  large.ksp = small.ksp;
  small.ksp = NULL;
  PetscCall(KSPGetPC(large.ksp, &pc));
  PetscCall(PCReset(pc));
  PetscCall(KSPSetOperators(large.ksp, large.A, large.A));
  PetscCall(DemandNarrowSolve(&large));
  PetscCall(SystemDestroy(&small));
  PetscCall(SystemDestroy(&large));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settings(const char *method)
{
  KSPESSLAMethod chosen;
  PetscInt       restart, true_residuals;
  PetscLogDouble before, after;
  System         system;
  Result         result;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(PetscGetFlops(&before));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "-ksp_essla_restart 25", &result));
  PetscCall(PetscGetFlops(&after));
  after -= before;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &after, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  DEMAND(after > 20.0 * pow(diffusion.side, 3) * result.iterations, "it logs only %g flops", after);
  PetscCall(KSPESSLAGetMethod(system.ksp, &chosen));
  PetscCall(KSPESSLAGetRestart(system.ksp, &restart));
  PetscCall(KSPESSLAGetTrueResidualCount(system.ksp, &true_residuals));
  DEMAND(strcmp(method, (const char *[]){"auto", KSPCG, KSPGMRES, KSPBCGS}[chosen]) == 0 && restart == 25, "the options are not kept");
  DEMAND(true_residuals >= 2 && true_residuals <= 6, "%" PetscInt_FMT " true residuals", true_residuals);

  PetscCall(KSPESSLASetMethod(system.ksp, KSP_ESSLA_AUTO));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(DemandViewSays(system.ksp, "GMRES in fp32"));
  PetscCall(MatSetOption(system.A, MAT_SPD, PETSC_TRUE));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(DemandViewSays(system.ksp, "CG in fp32"));

  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const bool refused = KSPESSLASetRestart(system.ksp, 0) == PETSC_ERR_ARG_OUTOFRANGE &&
                       KSPESSLASetMethod(system.ksp, (KSPESSLAMethod)9) == PETSC_ERR_ARG_OUTOFRANGE &&
                       KSPESSLAGetRestart(system.ksp, NULL) == PETSC_ERR_ARG_NULL && KSPSetType(system.ksp, method) == PETSC_SUCCESS &&
                       KSPESSLAGetRestart(system.ksp, &restart) == PETSC_ERR_ARG_WRONG;
  PetscCall(PetscPopErrorHandler());
  DEMAND(refused, "a bad call is accepted");
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial interface_trials[] = {{"monitors and history", MonitorsAndHistory},
                                        {"the caller's test", OwnTest},
                                        {"endings", Endings},
                                        {"guesses and zeros", GuessesAndZeros},
                                        {"deflation", Deflation},
                                        {"faults", Faults},
                                        {"changing operators", ChangingOperators},
                                        {"other sizes", OtherSizes},
                                        {"settings", Settings},
                                        {0}};
