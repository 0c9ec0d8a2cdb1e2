/* A product on several ranks. All get the norms of the right factor, and each plans its own rows of the left. The rows are then shared
   out by their work. A rank fetches the tiles that its share needs, and sends the result's tiles to their owners.

   Each rank's rows of the left factor start a new patch. The right factor's keep their places, so a patch that two ranks share
   appears twice, each time with the other's rows as zeros. */
#include "shipping.h"

typedef struct {
  Totals totals;
  bool   failed;
} Ballot;

typedef struct {
  Pool              pool;
  PetscMPIInt       rank, ranks;
  EsslaSpamm       *spamm;
  const EsslaTiled *left, *right; /* this rank's rows */
  Tiles             whole[2];     /* the sizes and norms of both factors */
  Manifest          own_left, all_right;
  PetscMPIInt      *row_count, *first_row; /* in patches, of each rank */
  Ballot           *ballots;
  bool              another_failed;
} Team;

static bool Join(void *context, bool failed, Totals *totals)
{
  Team  *team = context;
  Ballot own;

  memset(&own, 0, sizeof own);
  own.totals           = *totals;
  own.failed           = failed;
  team->another_failed = MPI_Allgather(&own, sizeof own, MPI_BYTE, team->ballots, sizeof own, MPI_BYTE, team->pool.comm) != MPI_SUCCESS;
  *totals              = totals_of(0, 0);
  for (PetscMPIInt rank = 0; rank < team->ranks; rank++) {
    *totals = joined_totals(*totals, team->ballots[rank].totals);
    team->another_failed |= team->ballots[rank].failed;
  }
  return !team->another_failed;
}

static PetscErrorCode Check(EsslaStatus status)
{
  PetscFunctionBegin;
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Team *team, Mat A, Mat B, Manifest *own_right)
{
  Pool *pool = &team->pool;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, team->ranks, &team->ballots));
  PetscCall(PoolHostArray(pool, team->ranks, &team->row_count));
  PetscCall(PoolHostArray(pool, team->ranks + 1, &team->first_row));
  team->first_row[0] = 0;
  for (PetscMPIInt rank = 0; rank < team->ranks; rank++) {
    team->row_count[rank]     = (PetscMPIInt)patches_in(A->rmap->range[rank + 1] - A->rmap->range[rank]);
    team->first_row[rank + 1] = team->first_row[rank] + team->row_count[rank];
  }
  team->whole[0] =
      (Tiles){.rows = (int64_t)team->first_row[team->ranks] * PATCH_EDGE, .columns = A->cmap->N, .norms = team->left->store.tiles.norms};
  team->whole[1] = (Tiles){.rows = B->rmap->N, .columns = B->cmap->N, .norms = team->right->store.tiles.norms};
  PetscCall(ManifestCreate(pool, team->spamm, &team->left->store.tiles, team->first_row[team->rank], &team->own_left));
  PetscCall(ManifestCreate(pool, team->spamm, &team->right->store.tiles, B->rmap->rstart / PATCH_EDGE, own_right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InstallFactors(Team *team, const Manifest *left)
{
  EsslaSpamm *spamm = team->spamm;

  PetscFunctionBegin;
  PetscCall(ManifestInstall(&team->pool, left, &team->whole[0], spamm, &spamm->left));
  PetscCall(ManifestInstall(&team->pool, &team->all_right, &team->whole[1], spamm, &spamm->right));
  essla_set_factors(spamm, &spamm->left.tiles, &spamm->right.tiles);
  PetscCallESSLA(essla_rank_patches(spamm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. A rank that hears of another's failure leaves the error to that one. */
static PetscErrorCode PlanTogether(Team *team, Pursuit *pursuit, Verdict *verdict)
{
  EsslaSpamm *spamm = team->spamm;
  Totals      none  = totals_of(0, 0);

  spamm->join         = Join;
  spamm->join_context = team;
  EsslaStatus status  = pursuit->attempts == 0 ? essla_aim_first_attempt(spamm, pursuit) : ESSLA_OK;
  if (status == ESSLA_OK) status = essla_plan(spamm, pursuit, verdict);
  spamm->join = NULL;
  if (team->another_failed) return PETSC_SUCCESS;
  (void)Join(team, status != ESSLA_OK, &none);
  return Check(status);
}

/* Of every rank's rows, with this one's filled in. */
static PetscErrorCode WeighRows(Team *team, PetscReal **work, PetscMPIInt **worker)
{
  const Sweep *plan  = &team->spamm->plan;
  const size_t tiles = (size_t)plan->result.count * PATCH_TILES, rows = (size_t)team->first_row[team->ranks];
  Patch       *patches;
  int32_t     *products;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&team->pool, rows, worker));
  PetscCall(PoolHostArray(&team->pool, rows, work));
  PetscCall(PetscArrayzero(*work, rows));
  PetscCall(SpammDownload(&team->pool, team->spamm, plan->result.patches, (size_t)plan->result.count * sizeof *patches, &patches));
  PetscCall(SpammDownload(&team->pool, team->spamm, plan->products, tiles * sizeof *products, &products));
  for (size_t tile = 0; tile < tiles; tile++) (*work)[patches[tile / PATCH_TILES].row] += products[tile];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeShare(Team *team, Manifest *share, double *imbalance)
{
  Pool        *pool   = &team->pool;
  PetscReal   *work   = NULL;
  PetscMPIInt *worker = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(pool, WeighRows(team, &work, &worker));
  PetscCallMPI(MPI_Allgatherv(MPI_IN_PLACE, 0, MPIU_REAL, work, team->row_count, team->first_row, MPIU_REAL, pool->comm));
  PetscCallAgreed(pool, SpammShareRows(team->first_row[team->ranks], work, team->ranks, worker, imbalance));
  for (PetscInt k = 0; k < team->own_left.count; k++) team->own_left.rank[k] = worker[team->own_left.patches[k].row];
  PetscCall(ManifestSend(pool, &team->own_left, share));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlanShare(Team *team, const Manifest *share, Verdict verdict)
{
  PetscFunctionBegin;
  PetscCall(InstallFactors(team, share));
  PetscCallESSLA(essla_follow_verdict(team->spamm, &verdict));
  PetscCallESSLA(essla_find_needed_tiles(team->spamm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Attempt(Team *team, Pursuit *pursuit, Verdict *verdict, Totals *norms)
{
  Pool       *pool    = &team->pool;
  EsslaSpamm *spamm   = team->spamm;
  Manifest    share   = {0};
  int64_t     fetched = 0;

  PetscFunctionBegin;
  PetscCallAgreed(pool, InstallFactors(team, &team->own_left));
  PetscCallAgreed(pool, PlanTogether(team, pursuit, verdict));
  PetscCall(TakeShare(team, &share, &pursuit->report.imbalance));
  PetscCallAgreed(pool, PlanShare(team, &share, *verdict));
  PetscCall(ManifestFetchTiles(pool, &share, team->left, &spamm->left.tiles, &fetched));
  PetscCall(ManifestFetchTiles(pool, &team->all_right, team->right, &spamm->right.tiles, &fetched));
  PetscCallAgreed(pool, Check(essla_compute_tiles(spamm)));
  *norms     = spamm->result.tiles.norms;
  norms->sum = (double)fetched;
  (void)Join(team, false, norms);
  pursuit->report.fetched_tiles += (int64_t)norms->sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReturnResult(Team *team, EsslaTiled *result)
{
  Pool        *pool     = &team->pool;
  const Tiles *computed = &team->spamm->result.tiles;
  Manifest     leaving = {0}, arrived = {0};
  void        *values;

  PetscFunctionBegin;
  PetscCallAgreed(pool, ManifestCreate(pool, team->spamm, computed, 0, &leaving));
  for (PetscMPIInt k = 0, owner = 0; k < leaving.count; k++) {
    while (leaving.patches[k].row >= team->first_row[owner + 1]) owner++;
    leaving.rank[k] = owner;
  }
  PetscCall(ManifestSend(pool, &leaving, &arrived));
  PetscCall(ManifestSendTiles(pool, &leaving, team->spamm, computed, &values));
  for (PetscMPIInt k = 0; k < arrived.count; k++) arrived.patches[k].row -= team->first_row[team->rank];
  const Tiles own = {.rows    = team->left->store.tiles.rows,
                     .columns = team->whole[1].columns,
                     .count   = arrived.count,
                     .patches = arrived.patches,
                     .values  = values};
  PetscCallAgreed(pool, Check(essla_adopt_tiles(team->spamm, &own, &result->store)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Team *team, Mat A, Mat B, Pursuit *pursuit, EsslaTiled *result)
{
  Manifest own_right = {0};
  Verdict  verdict   = {0};
  Totals   norms     = {0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(team->pool.comm, &team->rank));
  PetscCallMPI(MPI_Comm_size(team->pool.comm, &team->ranks));
  PetscCallAgreed(&team->pool, SetUp(team, A, B, &own_right));
  for (int factor = 0; factor < 2; factor++) (void)Join(team, false, &team->whole[factor].norms);
  PetscCall(ManifestGather(&team->pool, &own_right, &team->all_right));
  do PetscCall(Attempt(team, pursuit, &verdict, &norms));
  while (!essla_is_satisfied(pursuit, &verdict, norms.norm));
  PetscCall(ReturnResult(team, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The right factor's tiles start at a multiple of PATCH_EDGE. */
PetscErrorCode SpammMultiplyParallel(Mat A, Mat B, const EsslaTiled *left, const EsslaTiled *right, Goal goal, EsslaTiled *result,
                                     EsslaSpammReport *report)
{
  EsslaSpamm *spamm   = result->spamm;
  Pursuit     pursuit = essla_begin_pursuit(goal, A->rmap->N, A->cmap->N, B->cmap->N);
  Team        team    = {
                .pool = {.comm = PetscObjectComm((PetscObject)A), .device = spamm_device(spamm)}, .spamm = spamm, .left = left, .right = right};

  PetscFunctionBegin;
  const PetscErrorCode error = Multiply(&team, A, B, &pursuit, result);
  PoolClear(&team.pool);
  PetscCall(error);
  *report = pursuit.report;
  PetscFunctionReturn(PETSC_SUCCESS);
}
