/* What it solves, how accurately, and in how many iterations. */
#include "trials.h"

static bool IsCG(const char *method)
{
  return strcmp(method, KSPCG) == 0;
}

const Problem *HardestFor(const char *method)
{
  return IsCG(method) ? &diffusion : &convection;
}

/* CG keeps its directions, so it must stay close. Under ILU it soon removes so small a matrix's lowest modes, which fp32 then stirs up
   again. The other two restart, or wander, in their own way. */
static PetscErrorCode DemandLikePETSc(System *system, const char *method, const char *options, const char *route)
{
  const double delay = !IsCG(method) ? 1.7 : strstr(options, "type bjacobi") ? 1.5 : 1.15;
  Result       theirs, ours;

  PetscFunctionBeginUser;
  PetscCall(SolveWith(system, PETSC_FALSE, method, options, &theirs));
  PetscCall(SolveWith(system, PETSC_TRUE, method, options, &ours));
  PetscCall(DemandConverged(&ours));
  DEMAND(ours.narrow && ours.iterations <= delay * theirs.iterations + 2,
         "with %s: %" PetscInt_FMT " iterations in fp%d, and PETSc's %" PetscInt_FMT, options, ours.iterations, ours.narrow ? 32 : 64,
         theirs.iterations);
  PetscCall(DemandViewSays(system->ksp, route));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preconditioners(const char *method)
{
  static const char *const cases[][2] = {{"-pc_type none", "is fused"},          {"-pc_type jacobi", "is fused"},
                                         {"-pc_jacobi_type rowmax", "is fused"}, {"-pc_type pbjacobi", "is fused"},
                                         {"-pc_type bjacobi", "PCApply"},        {"-pc_type essla", "cycles"}};
  const Problem *const     problems[] = {HardestFor(method), &truss};
  System                   system;

  PetscFunctionBeginUser;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): it counts pointers
  for (size_t p = 0; p < COUNT_OF(problems); p++) {
    PetscCall(SystemCreate(problems[p], &system));
    for (size_t k = 0; k < COUNT_OF(cases); k++) PetscCall(DemandLikePETSc(&system, method, cases[k][0], cases[k][1]));
    PetscCall(SystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that is its own block diagonal is solved in one step, if the fused blocks are right and the right way round. */
static PetscErrorCode PointBlocks(const char *method)
{
  PetscInt first, end;
  System   system;
  Result   result;
  Mat      A;

  PetscFunctionBeginUser;
  for (PetscInt block = 2; block <= 11; block += 3) {
    PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
    PetscCall(MatSetSizes(A, 213 * block, 213 * block, PETSC_DECIDE, PETSC_DECIDE));
    PetscCall(MatSetBlockSize(A, block));
    PetscCall(MatSetType(A, essla_type));
    PetscCall(MatSeqAIJSetPreallocation(A, block, NULL));
    PetscCall(MatMPIAIJSetPreallocation(A, block, NULL, 0, NULL));
    PetscCall(MatGetOwnershipRange(A, &first, &end));
    for (PetscInt row = first; row < end; row++)
      for (PetscInt column = row - row % block; column < row - row % block + block; column++)
        PetscCall(MatSetValue(A, row, column, row == column ? block + 1 : sin(row + (IsCG(method) ? 1.0 : 2.0) * column), INSERT_VALUES));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
    PetscCall(SystemOfMatrix(A, &system));
    PetscCall(SolveWith(&system, PETSC_TRUE, method, "-pc_type pbjacobi -ksp_max_it 1 -ksp_rtol 1e-5", &result));
    PetscCall(DemandReason(&result, KSP_CONVERGED_RTOL));
    PetscCall(SystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Large enough for threads, and for several strips and tiles. The same bits come again, even under a monitor. */
static PetscErrorCode PackedAndReproducible(const char *method)
{
  const EsslaIsa isas[] = {ESSLA_ISA_AUTO, ESSLA_ISA_BASELINE};
  System         system;
  PetscBool      same;
  Result         result;
  Mat            A;
  Vec            first;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &(Problem){.side = 28}, essla_type, &A));
  PetscCall(MatShift(A, 3));
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_ALWAYS));
  PetscCall(SystemOfMatrix(A, &system));
  PetscCall(VecDuplicate(system.x, &first));
  for (size_t k = 0; k < COUNT_OF(isas); k++) {
    PetscCall(MatESSLASetISA(A, isas[k]));
    PetscCall(UseSolver(&system, PETSC_TRUE, method, "-ksp_essla_restart 7"));
    PetscCall(DemandNarrowSolve(&system));
    PetscCall(VecCopy(system.x, first));
    PetscCall(SolveWith(&system, PETSC_TRUE, method, "-ksp_essla_restart 7 -ksp_monitor_true_residual ascii:/dev/null", &result));
    PetscCall(VecEqual(first, system.x, &same));
    DEMAND(same, "a second solve gives other bits");
  }
  PetscCall(VecDestroy(&first));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scales(const char *method)
{
  const double scales[][2] = {{1e40, 1}, {1e-40, 1}, {1e40, 1e-80}, {1e-40, 1e80}, {1, 1e40}, {1, 1e-40}}; /* of A, and of x */
  const char  *options[]   = {"", "-pc_type none", "-pc_type sor"};
  Problem      problem     = *HardestFor(method);
  System       system;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < COUNT_OF(scales); k++) {
    problem.scale = scales[k][0];
    PetscCall(SystemCreate(&problem, &system));
    PetscCall(VecScale(system.b, scales[k][1]));
    for (size_t o = 0; o < COUNT_OF(options); o++) {
      PetscCall(UseSolver(&system, PETSC_TRUE, method, options[o]));
      PetscCall(DemandNarrowSolve(&system));
    }
    PetscCall(SystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Q D Q, where Q holds the sine modes, and D falls geometrically. */
static PetscErrorCode CreateConditioned(double condition, Mat *A)
{
  enum { ORDER = 24 };
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, ORDER, ORDER, ORDER, NULL, ORDER, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = 0; j < ORDER; j++) {
      double entry = 0;
      for (int k = 1; k <= ORDER; k++)
        entry += pow(condition, (1.0 - k) / (ORDER - 1)) *
                 (sin(PETSC_PI * k * (i + 1) / (ORDER + 1)) * sin(PETSC_PI * k * (j + 1) / (ORDER + 1)));
      PetscCall(MatSetValue(*A, i, j, entry, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatConvert(*A, aij_type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the geometric mean over `count` right-hand sides, it meets the tolerance or comes within 10 times PETSc's residual. */
static PetscErrorCode KeepsUpWithPetsc(System *system, const char *method, int first_seed, int count, Result *ours)
{
  /* A sound CG's residual may rise by the root of the condition number. Whether it passes the default limit is chance, in PETSc's too. */
  const char *options = IsCG(method) ? "-ksp_divtol 1e7" : "";
  double      excess  = 1;
  Result      theirs;

  PetscFunctionBeginUser;
  for (int seed = first_seed; seed < first_seed + count; seed++) {
    PetscCall(FillVector(seed, system->b));
    PetscCall(SolveWith(system, PETSC_FALSE, method, options, &theirs));
    PetscCall(SolveWith(system, PETSC_TRUE, method, options, ours));
    excess *= pow(ours->residual / fmax(10 * theirs.residual, 1e-10), 1.0 / count);
  }
  DEMAND(excess <= 1, "from seed %d its residual is %g times the limit", first_seed, excess);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rough right-hand side makes x as large as the condition number, and fp64's limit rises with it. */
static PetscErrorCode ConditionNumbers(const char *method)
{
  System system;
  Result ours;
  Mat    A;

  PetscFunctionBeginUser;
  for (int digits = 2; digits <= 12; digits += 2) {
    PetscCall(CreateConditioned(pow(10, digits), &A));
    PetscCall(SystemOfMatrix(A, &system));
    /* A disturbed recurrence stalls CG on only some right-hand sides. Where BiCGStab does not converge, only its mean is not chance. */
    const int repeats = digits == 12 && IsCG(method) ? 4 : 1, averaged = digits >= 10 && strcmp(method, KSPBCGS) == 0 ? 5 : 1;
    for (int k = 0; k < repeats; k++) PetscCall(KeepsUpWithPetsc(&system, method, 2 + k, averaged, &ours));
    if (digits <= 4) PetscCall(DemandConverged(&ours));
    DEMAND(digits > 2 || ours.narrow, "a well-conditioned matrix needs fp64");
    if (digits >= 10) PetscCall(DemandViewSays(system.ksp, "precision raised to fp64"));
    PetscCall(SystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries that differ by more than fp32's whole range. */
static PetscErrorCode BeyondRange(const char *method)
{
  System system;
  Result result;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(SetEntry(system.A, 100, 100, 1e90));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "", &result));
  PetscCall(DemandConverged(&result));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StopsAtLimit(const char *method)
{
  System system;
  Result theirs, ours;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(HardestFor(method), &system));
  PetscCall(SolveWith(&system, PETSC_FALSE, method, "-ksp_rtol 1e-15", &theirs));
  PetscCall(SolveWith(&system, PETSC_TRUE, method, "-ksp_rtol 0", &ours));
  PetscCall(DemandReason(&ours, KSP_DIVERGED_BREAKDOWN));
  PetscCall(DemandViewSays(system.ksp, "limit of fp64"));
  DEMAND(ours.residual <= 10 * theirs.residual && ours.iterations <= 2 * theirs.iterations,
         "%g after %" PetscInt_FMT " iterations, and PETSc's %g after %" PetscInt_FMT, ours.residual, ours.iterations, theirs.residual,
         theirs.iterations);
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transposed(const char *method)
{
  const char *options[] = {"", "-pc_type bjacobi"};
  System      system;
  Result      result;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(HardestFor(method), &system));
  for (size_t o = 0; o < COUNT_OF(options); o++) {
    PetscCall(UseSolver(&system, PETSC_TRUE, method, options[o]));
    PetscCall(KSPSolveTranspose(system.ksp, system.b, system.x));
    PetscCall(Examine(&system, PETSC_TRUE, &result));
    PetscCall(DemandConverged(&result));
    PetscCall(DemandNarrowSolve(&system));
  }
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A free body: first as it is, and then with its rigid motions named, and one of them added to the load. */
static PetscErrorCode NullSpaces(const char *method)
{
  const char  *options[] = {"", "-pc_type sor"};
  Problem      problem   = truss;
  MatNullSpace motions;
  const Vec   *modes;
  PetscInt     count;
  System       system;
  Result       result;
  double       parts[6];

  PetscFunctionBeginUser;
  problem.boundary = FREE;
  PetscCall(SystemCreate(&problem, &system));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, ""));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(CreateRigidMotions(&problem, system.A, &motions));
  PetscCall(MatNullSpaceGetVecs(motions, NULL, &count, &modes));
  PetscCall(MatSetNullSpace(system.A, motions));
  PetscCall(MatSetTransposeNullSpace(system.A, motions));
  for (size_t o = 0; o < COUNT_OF(options); o++) {
    PetscCall(UseSolver(&system, PETSC_TRUE, method, options[o]));
    PetscCall(VecAXPY(system.b, 1, modes[4]));
    PetscCall(KSPSolve(system.ksp, system.b, system.x));
    PetscCall(VecAXPY(system.b, -1, modes[4]));
    PetscCall(Examine(&system, PETSC_FALSE, &result));
    PetscCall(DemandConverged(&result));
    PetscCall(VecMDot(system.x, count, modes, parts));
    for (PetscInt k = 0; k < count; k++) DEMAND(fabs(parts[k]) < 1e-12, "x holds %g of a rigid motion", parts[k]);
  }
  PetscCall(MatNullSpaceDestroy(&motions));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial accuracy_trials[] = {{"preconditioners", Preconditioners},
                                       {"point blocks", PointBlocks},
                                       {"packed and reproducible", PackedAndReproducible},
                                       {"scales", Scales},
                                       {"condition numbers", ConditionNumbers},
                                       {"beyond fp32's range", BeyondRange},
                                       {"stops at fp64's limit", StopsAtLimit},
                                       {"transposed", Transposed},
                                       {"null spaces", NullSpaces},
                                       {0}};
