/* Problems of every kind, with every kind of cycle, to a true residual of 1e-10. */
#include "tests.h"

typedef enum { NOTHING, CONSTANT, NEAR_NULL_SPACE, NULL_SPACE, COORDINATES } Hint;

typedef struct {
  const char *name;
  Problem     problem;
  PetscInt    most_iterations;
  const char *options, *in_view;
  Hint        hint;
} Case;

#define CUBE     .side = 12
#define PLANE    .side = 40, .depth = 1
#define TRUSS    .side = 9, .depth = 5, .truss = PETSC_TRUE
#define FLEXIBLE "-ksp_type fgmres"

static const Case cases[] = {
    {"a cube", {CUBE}, 20, "", "fp32", NOTHING},
    {"a rank without rows", {CUBE, .idle_rank = PETSC_TRUE}, 20, "", "operator complexity 1.", NOTHING},
    {"anisotropy", {PLANE, .anisotropy = 1e-4}, 25, "", "fp32", NOTHING},
    {"jumps", {PLANE, .jump = 1e6}, 25, "", "fp32", NOTHING},
    {"identity rows", {PLANE, .boundary = IDENTITY_ROWS, .scale = 1e4}, 22, FLEXIBLE, "fp32", NOTHING},
    {"identity rows in a negative matrix", {PLANE, .boundary = IDENTITY_ROWS, .scale = -1}, 22, FLEXIBLE, "fp32", NOTHING},
    {"a penalty", {PLANE, .boundary = PENALTY}, 22, "-ksp_norm_type preconditioned", "range is too wide", NOTHING},
    {"isolated vertices", {PLANE, .loose_lines = 3, .piece = 1}, 22, "", "fp32", NOTHING},
    {"wind", {CUBE, .wind = 0.5}, 22, FLEXIBLE, "fp32", NOTHING},
    {"a negative matrix", {CUBE, .scale = -1}, 20, "", "fp32", NOTHING},
    {"a huge matrix", {CUBE, .scale = 1e40}, 20, "", "fp32", NOTHING},
    {"a tiny matrix", {CUBE, .scale = 1e-40}, 20, "", "fp32", NOTHING},

    {"a declared constant", {CUBE, .boundary = FREE}, 20, "", "null space of dimension 1", CONSTANT},
    {"an undeclared constant", {PLANE, .boundary = FREE}, 22, "", "null space of dimension 1", NOTHING},
    {"floating pieces", {PLANE, .boundary = FREE, .loose_lines = 3, .piece = 5}, 22, "", "fp32", NOTHING},
    {"empty rows", {PLANE, .boundary = FREE, .loose_lines = 1, .piece = 1}, 22, "", "fp32", CONSTANT},
    {"a singular matrix on one level", {.side = 4, .boundary = FREE}, 3, "-pc_essla_coarse_size 64", "1 levels", NOTHING},
    {"a singular matrix with wind", {PLANE, .boundary = FREE, .wind = 0.02}, 25, FLEXIBLE, "null space of dimension 1", NOTHING},

    {"a truss's block size", {TRUSS}, 60, "", "block size 3, modes 3", NOTHING},
    {"a truss's near-null space", {TRUSS}, 27, "", "block size 3, modes 6", NEAR_NULL_SPACE},
    {"a truss's coordinates", {TRUSS}, 27, "", "block size 3, modes 6", COORDINATES},
    {"a free truss", {TRUSS, .boundary = FREE}, 27, "", "modes 6", NULL_SPACE},
    {"a free truss, undeclared", {TRUSS, .boundary = FREE}, 27, "-pc_essla_coarse_size 200", "null space of dimension 6", COORDINATES},

    {"fp64", {CUBE}, 20, "-pc_essla_precision double", "fp64", NOTHING},
    {"degree 1", {CUBE}, 32, "-pc_essla_smoother_degree 1", "degree 1", NOTHING},
    {"degree 5", {CUBE}, 11, "-pc_essla_smoother_degree 5", "degree 5", NOTHING},
    {"threshold 0", {CUBE}, 20, "-pc_essla_threshold 0", "threshold 0.", NOTHING},
    {"no graph", {CUBE}, 20, "-pc_essla_use_graph 0", "fp32", NOTHING},
    {"two levels", {CUBE}, 20, "-pc_essla_max_levels 2", "2 levels", NOTHING},
    {"one large level", {PLANE}, 3, "-pc_essla_max_levels 1", "coarsest level: a KSP", NOTHING},
    {"a coarse smoother", {CUBE}, 28, "-pc_essla_coarse_solver smoother", "coarsest level: the smoother", NOTHING},
    {"a coarse LU of a singular matrix", {CUBE, .boundary = FREE}, 20, "-pc_essla_coarse_solver ksp", "coarsest level: a KSP", NOTHING},
    {"a coarse KSP",
     {CUBE},
     20,
     "-pc_essla_coarse_solver ksp -pc_essla_coarse_ksp_type cg -pc_essla_coarse_pc_type jacobi",
     "type: jacobi",
     NOTHING},

    {"GMRES", {CUBE, .wind = 0.5}, 22, "-ksp_type gmres", "could miss its tolerance", NOTHING},
    {"Gropp's CG", {PLANE}, 22, "-ksp_type groppcg", "could miss its tolerance", NOTHING},
    {"flexible CG", {PLANE}, 22, "-ksp_type fcg", "fp32", NOTHING},
    {"GCR", {PLANE}, 22, "-ksp_type gcr", "fp32", NOTHING},
    {"flexible BiCGStab", {PLANE}, 14, "-ksp_type fbcgs", "fp32", NOTHING},
    {"BiCGStab", {CUBE, .wind = 0.5}, 14, "-ksp_type bcgs", "could miss its tolerance", NOTHING},
    {"BiCG", {CUBE, .wind = 0.5}, 25, "-ksp_type bicg", "fp64", NOTHING},
    {"ESSLA's CG", {CUBE, .scale = 1e40}, 21, "-ksp_type essla -ksp_essla_method cg", "fp32", NOTHING},
    {"ESSLA's CG on a free truss", {TRUSS, .boundary = FREE}, 29, "-ksp_type essla -ksp_essla_method cg", "fp32", NULL_SPACE},
    {"ESSLA's CG with fp64", {CUBE}, 21, "-ksp_type essla -ksp_essla_method cg -pc_essla_precision double", "fp64", NOTHING},
    {"ESSLA's GMRES", {CUBE, .wind = 0.5}, 25, "-ksp_type essla", "fp32", NOTHING},
    {"block Jacobi", {CUBE}, 50, "-pc_type bjacobi -sub_pc_type essla", "operator complexity", NOTHING},
    {"fieldsplit",
     {TRUSS},
     90,
     "-pc_type fieldsplit -pc_fieldsplit_type additive -fieldsplit_pc_type essla -fieldsplit_pc_essla_coarse_size 20",
     "operator complexity",
     NOTHING},
};

static PetscErrorCode GiveCoordinates(const Problem *problem, Mat A, PC pc)
{
  Vec      coordinates;
  PetscInt rows;
  double  *values;

  PetscFunctionBeginUser;
  PetscCall(CreateCoordinates(problem, A, &coordinates));
  PetscCall(VecShift(coordinates, 1e12)); /* far from the origin, a rotation looks like a translation */
  PetscCall(VecGetLocalSize(coordinates, &rows));
  PetscCall(VecGetArray(coordinates, &values));
  PetscCall(PCSetCoordinates(pc, 3, rows / 3, values));
  PetscCall(VecRestoreArray(coordinates, &values));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A view may name both precisions. */
static PetscErrorCode DemandCycleIn(PC pc, const char *precision)
{
  EsslaScalarType scalar;

  PetscFunctionBeginUser;
  PetscCall(PCESSLAGetCycleScalarType(pc, &scalar));
  DEMAND(strcmp(precision, scalar == ESSLA_SCALAR_FLOAT32 ? "fp32" : "fp64") == 0, "the cycle is not in %s", precision);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveCase(const void *argument)
{
  const Case  *test  = argument;
  MatNullSpace space = NULL;
  Mat          A;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &test->problem, aij_type, &A));
  if (test->hint == CONSTANT) PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &space));
  if (test->hint == NULL_SPACE || test->hint == NEAR_NULL_SPACE) PetscCall(CreateRigidMotions(&test->problem, A, &space));
  PetscCall(test->hint == NEAR_NULL_SPACE ? MatSetNearNullSpace(A, space) : MatSetNullSpace(A, space));
  PetscCall(CreateSolver(A, test->options, &ksp, &pc));
  if (test->hint == COORDINATES) PetscCall(GiveCoordinates(&test->problem, A, pc));
  PetscCall(DemandSolves(ksp, test->most_iterations));
  PetscCall(strncmp(test->in_view, "fp", 2) == 0 ? DemandCycleIn(pc, test->in_view) : DemandInView(pc, test->in_view));
  PetscCall(MatNullSpaceDestroy(&space));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nearly singular, with the right-hand side along the smallest eigenvector. */
static PetscErrorCode ReachesALooseTolerance(const void *options)
{
  Mat    A;
  Vec    x, b, r;
  KSP    ksp;
  PC     pc;
  double residual;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &(Problem){PLANE, .boundary = FREE}, aij_type, &A));
  PetscCall(MatShift(A, 1e-5));
  PetscCall(CreateSolver(A, options, &ksp, &pc));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_INFINITY, &residual));
  DEMAND(residual < 1e-3, "the largest residual is %g", residual);
  for (Vec *vector = (Vec[]){x, b, r, NULL}; *vector; vector++) PetscCall(VecDestroy(vector));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void TrySolves(void)
{
  Try("GMRES to a loose tolerance", ReachesALooseTolerance, "-ksp_type gmres -ksp_rtol 1e-5");
  Try("the same around preonly", ReachesALooseTolerance,
      "-ksp_type gmres -ksp_rtol 1e-5 -pc_type ksp -ksp_ksp_type preonly -ksp_pc_type essla");
  for (size_t k = 0; k < COUNT_OF(cases); k++) Try(cases[k].name, SolveCase, &cases[k]);
}
