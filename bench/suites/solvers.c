/* Iterative solves on the PDE families: Krylov methods with Jacobi, and multigrid. */
#include "../peers/peers.h"
#include "suites.h"

/* Restarted GMRES takes thousands of iterations, and a block is 16 solves, so their matrices are smaller. */
enum { SHRINKAGE = 4 };

static PetscErrorCode RaceSolve(Bench *bench, const Contest *contest, const Family *family, int64_t nonzeros)
{
  const Settings *settings = &bench->settings;
  Problem         problem;

  PetscFunctionBeginUser;
  PetscCall(SuiteGenerate(bench, family, nonzeros, &problem));
  if (problem.matrix.row_start) PetscCall(ProblemLocate(family, nonzeros, settings->folder, &problem));
  PetscCall(Race(bench, contest, &problem));
  csr_free(&problem.matrix);
  free(problem.coordinates);
  PetscFunctionReturn(0);
}

/* Restarted GMRES with Jacobi takes over 50,000 iterations on the smallest free body, PETSc's and ESSLA's alike. */
static bool IsHopeless(const Contest *contest, const Family *family)
{
  return contest->operation == OPERATION_JACOBI_GMRES && family->free_body;
}

static PetscErrorCode RacePDE(Bench *bench, const Contest *contest, int64_t nonzeros)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++)
    if (bench->settings.families & BIT(i) && families[i].group == GROUP_PDE && !IsHopeless(contest, &families[i]))
      PetscCall(RaceSolve(bench, contest, &families[i], nonzeros));
  PetscFunctionReturn(0);
}

PetscErrorCode RaceKrylov(Bench *bench, EsslaDevice device)
{
  const unsigned layouts = BenchLayouts(bench, device), peers = DEFAULT_PEERS | BIT(PEER_EXACT);
  const int64_t  nonzeros = bench->settings.ksp_nonzeros[device], fewer = PetscMax(1, nonzeros / SHRINKAGE);

  PetscFunctionBeginUser;
  PetscCall(RacePDE(bench, &(Contest){"krylov", OPERATION_JACOBI_CG, false, layouts, peers, SolverSetUp}, nonzeros));
  PetscCall(RacePDE(bench, &(Contest){"krylov", OPERATION_JACOBI_GMRES, false, layouts, peers, SolverSetUp}, fewer));
  PetscCall(RacePDE(bench, &(Contest){"block", OPERATION_BLOCK_CG, false, layouts, BIT(PEER_SEPARATE), SolverSetUp}, fewer));
  PetscCall(RacePDE(bench, &(Contest){"shell", OPERATION_SHELL_CG, false, layouts, BIT(PEER_EXACT), SolverSetUp}, nonzeros));
  PetscFunctionReturn(0);
}

PetscErrorCode RaceMultigrid(Bench *bench, EsslaDevice device)
{
  const unsigned peers    = DEFAULT_PEERS | BIT(PEER_BOOMERAMG) | BIT(PEER_EXACT);
  const Contest  contest  = {"multigrid", OPERATION_MULTIGRID, false, BenchLayouts(bench, device), peers, SolverSetUp};
  const int64_t  nonzeros = bench->settings.ksp_nonzeros[device];

  PetscFunctionBeginUser;
  PetscCall(RacePDE(bench, &contest, nonzeros));
  if (bench->settings.families & BIT(FAMILY_EX56)) PetscCall(RaceSolve(bench, &contest, &ex56_family, nonzeros));
  PetscFunctionReturn(0);
}
