/* The finest level's smooth errors: the near-null space if there is one, else the rigid motions of the coordinates, else a constant
   for each component, beside the null space. */
#include "multigrid.h"

/* A larger null space is one of many parts, which the constants serve, and each mode makes every coarse level larger. */
enum { MOST_NULL_MODES = 6 };

/* A constant with less of its square outside the null space's span adds nothing. */
#define OUTSIDE_SPAN 1e-8

/* `coordinates` has a point for each node, or for each row. */
// NOLINTNEXTLINE(readability-non-const-parameter): PETSc's signature
PetscErrorCode PCSetCoordinates_ESSLA(PC pc, PetscInt dimension, PetscInt points, PetscReal coordinates[])
{
  PC_ESSLA *mg      = pc->data;
  double    sums[4] = {[3] = points};

  PetscFunctionBegin;
  PetscCheck(dimension >= 1 && dimension <= 3, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "Coordinates have 1 to 3 dimensions, not %" PetscInt_FMT, dimension);
  PetscCheck(points == 0 || (points > 0 && coordinates), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "There are no coordinates for %" PetscInt_FMT " points", points);
  const int64_t count = (int64_t)points * dimension;
  PetscCall(PetscFree(mg->coordinates));
  PetscCall(PetscMalloc1(count, &mg->coordinates));
  for (int64_t k = 0; k < count; k += dimension)
    for (int axis = 0; axis < dimension; axis++) sums[axis] += coordinates[k + axis];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)pc)));
  for (int64_t k = 0; k < count; k += dimension)
    for (int axis = 0; axis < dimension; axis++) mg->coordinates[k + axis] = coordinates[k + axis] - sums[axis] / sums[3];
  mg->dimension = dimension;
  mg->points    = points;
  HierarchyOutdate(pc);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The space that the modes come from, or NULL. It is `exact` if it is a null space. */
PetscErrorCode ModesGetSpace(PC pc, MatNullSpace *space, PetscBool *exact)
{
  PetscFunctionBegin;
  PetscCall(MatGetNearNullSpace(pc->pmat, space));
  if (!*space) PetscCall(MatGetNearNullSpace(pc->mat, space));
  if (*space && (*space)->n == 0 && !(*space)->has_cnst) *space = NULL;
  *exact = (PetscBool) !*space;
  if (*space || ((PC_ESSLA *)pc->data)->dimension > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetNullSpace(pc->pmat, space));
  if (!*space) PetscCall(MatGetNullSpace(pc->mat, space));
  if (*space && ((*space)->n == 0 || (*space)->n > MOST_NULL_MODES)) *space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Dense Column(const Modes *modes, PetscInt mode)
{
  return (Dense){modes->values + mode, modes->modes, 1};
}

static PetscErrorCode Allocate(PC_ESSLA *mg, PetscInt count, Modes *modes)
{
  PetscFunctionBegin;
  PetscCheck(count <= MOST_MODES, mg->place.comm, PETSC_ERR_SUP,
             "ESSLA multigrid takes at most %d modes, and the near-null space or the block size gives %" PetscInt_FMT, MOST_MODES, count);
  modes->modes = count;
  PetscCall(PlaceAllocateOnAll(&mg->place, (size_t)mg->levels[0].smoother.rows * count * sizeof(double), &modes->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkComponent(PC_ESSLA *mg, PetscInt block, PetscInt component, Dense column)
{
  PetscFunctionBegin;
  PetscCallESSLA(mg->place.backend->cycle->mark_component(&mg->place.run, mg->levels[0].smoother.rows, block, component, column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyVectors(PC_ESSLA *mg, MatNullSpace space, PetscInt first_mode, const Modes *modes)
{
  const Place   *place = &mg->place;
  const PetscInt rows  = mg->levels[0].smoother.rows;
  OpenVec        open;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < space->n; k++) {
    PetscCall(PlaceOpenVec(place, space->vecs[k], VEC_READ, &open));
    const Blend       copy   = {.rows = rows, .columns = 1, .x = row_major(open.values, 1), .y = Column(modes, first_mode + k), .gain = 1};
    const EsslaStatus status = place->backend->vectors->blend(&place->run, &copy);
    PetscCall(PlaceCloseVec(place, &open));
    PetscCallESSLA(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each component, the square of its constant's part in the span of the space's vectors, which are orthonormal. */
static PetscErrorCode ProjectConstants(PC_ESSLA *mg, MatNullSpace space, PetscInt block, double squares[])
{
  const Place   *place    = &mg->place;
  const PetscInt rows     = mg->levels[0].smoother.rows;
  double        *constant = mg->levels[0].b; /* the three vectors together have room for it */
  double         dots[MOST_NULL_MODES];
  OpenVec        open;

  PetscFunctionBegin;
  for (PetscInt component = 0; component < block; component++) {
    PetscCall(MarkComponent(mg, block, component, row_major(constant, 1)));
    for (PetscInt k = 0; k < space->n; k++) {
      PetscCall(PlaceOpenVec(place, space->vecs[k], VEC_READ, &open));
      const EsslaStatus status = place->backend->vectors->dot(&place->run, ESSLA_SCALAR_FLOAT64, rows, constant, open.values,
                                                              mg->scalars->scratch, &mg->scalars->sizes[k]);
      PetscCall(PlaceCloseVec(place, &open));
      PetscCallESSLA(status);
    }
    PetscCall(PlaceSum(place, space->n, mg->scalars->sizes));
    PetscCallESSLA(place->backend->copy(&place->run, dots, mg->scalars->sizes, space->n * sizeof *dots));
    for (PetscInt k = 0; k < space->n; k++) squares[component] += dots[k] * dots[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `space` is a null space, or NULL. */
static PetscErrorCode FromConstants(PC_ESSLA *mg, MatNullSpace space, Modes *modes)
{
  const double nodes               = (double)mg->levels[0].A->rows->N / modes->block;
  double       squares[MOST_MODES] = {0};
  PetscInt     components[MOST_MODES], count = 0;

  PetscFunctionBegin;
  if (space && modes->block + space->n > MOST_MODES) space = NULL;
  if (space) PetscCall(ProjectConstants(mg, space, modes->block, squares));
  for (PetscInt k = 0; k < modes->block; k++)
    if (squares[k] < (1 - OUTSIDE_SPAN) * nodes) components[count++] = k;
  PetscCall(Allocate(mg, count + (space ? space->n : 0), modes));
  for (PetscInt k = 0; k < count; k++) PetscCall(MarkComponent(mg, modes->block, components[k], Column(modes, k)));
  if (space) PetscCall(CopyVectors(mg, space, count, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FromNearNullSpace(PC_ESSLA *mg, MatNullSpace space, Modes *modes)
{
  const PetscInt constants = space->has_cnst ? 1 : 0;

  PetscFunctionBegin;
  PetscCall(Allocate(mg, constants + space->n, modes));
  if (constants) PetscCall(MarkComponent(mg, 1, 0, Column(modes, 0)));
  PetscCall(CopyVectors(mg, space, constants, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rotation in the plane of the axes a and b moves a point by -x_b along a, and by x_a along b. The modes start as zeros. */
static PetscErrorCode WriteRotations(PC_ESSLA *mg, const double *coordinates, const Modes *modes)
{
  const Place   *place = &mg->place;
  const PetscInt nodes = mg->levels[0].smoother.rows / modes->block, points_a_node = nodes ? mg->points / nodes : 1;

  PetscFunctionBegin;
  for (PetscInt mode = modes->block; mode < modes->modes; mode++)
    for (int side = 0; side < 2; side++) {
      const PetscInt along = (mode - modes->block + side) % mg->dimension, by = (mode - modes->block + !side) % mg->dimension;
      const Blend    copy = {.rows    = nodes,
                             .columns = 1,
                             .x       = {(double *)coordinates + by, (int64_t)mg->dimension * points_a_node, 1},
                             .y       = {modes->values + (int64_t)along * modes->modes + mode, (int64_t)modes->block * modes->modes, 1},
                             .gain    = side ? 1 : -1};
      PetscCallESSLA(place->backend->vectors->blend(&place->run, &copy));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first components of each node are its displacements. */
static PetscErrorCode FromCoordinates(PC_ESSLA *mg, Modes *modes)
{
  const Place *place = &mg->place;
  const size_t bytes = (size_t)mg->points * mg->dimension * sizeof(double);
  double      *coordinates;

  PetscFunctionBegin;
  PetscCall(Allocate(mg, modes->block + (mg->dimension == 2 ? 1 : 3), modes));
  PetscCallESSLA(place->backend->vectors->zero(&place->run, modes->values, sizeof(double) * mg->levels[0].smoother.rows * modes->modes));
  for (PetscInt k = 0; k < modes->block; k++) PetscCall(MarkComponent(mg, modes->block, k, Column(modes, k)));
  PetscCall(PlaceAllocate(place, bytes, &coordinates));
  PetscErrorCode error = PetscESSLAErrorCode(place->backend->copy(&place->run, coordinates, mg->coordinates, bytes));
  if (!error) error = WriteRotations(mg, coordinates, modes);
  PlaceRelease(place, &coordinates);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix without a block size gets one from the count of its points. */
static PetscErrorCode FitCoordinates(PC_ESSLA *mg, PetscInt *block)
{
  const int64_t rows = mg->levels[0].smoother.rows, points = mg->points;
  int           fits[2] = {points == rows || points * *block == rows, *block == 1 && points * mg->dimension == rows};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, fits, 2, MPI_INT, MPI_MIN, mg->place.comm));
  PetscCheck(fits[0] || fits[1], mg->place.comm, PETSC_ERR_ARG_SIZ,
             "PCSetCoordinates() must give a point for each local node, or for each local row; the block size is %" PetscInt_FMT, *block);
  if (!fits[0]) *block = mg->dimension;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller releases the values, after a failure too. */
PetscErrorCode ModesCreate(PC pc, Modes *modes)
{
  PC_ESSLA    *mg = pc->data;
  MatNullSpace space;
  PetscBool    exact;

  PetscFunctionBegin;
  PetscCall(ModesGetSpace(pc, &space, &exact));
  for (PetscInt k = 0, rows; space && k < space->n; k++) {
    PetscCall(VecGetLocalSize(space->vecs[k], &rows));
    PetscCheck(rows == mg->levels[0].smoother.rows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "A vector of the null or near-null space has %" PetscInt_FMT " local rows, and the matrix %d", rows,
               mg->levels[0].smoother.rows);
  }
  PetscCall(MatGetBlockSize(pc->pmat, &modes->block));
  if (!exact) PetscCall(FromNearNullSpace(mg, space, modes));
  else {
    if (mg->dimension > 0) PetscCall(FitCoordinates(mg, &modes->block));
    PetscCheck(modes->block <= MOST_MODES, mg->place.comm, PETSC_ERR_SUP,
               "ESSLA multigrid takes at most %d modes, so the block size %" PetscInt_FMT " needs MatSetNearNullSpace()", MOST_MODES,
               modes->block);
    PetscCall(mg->dimension > 1 && modes->block >= mg->dimension ? FromCoordinates(mg, modes) : FromConstants(mg, space, modes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
