/* ESSLA's core interface with a dense operand: with the tiling that it chooses, or with the best of a sweep. */
#include "peers.h"

/* The sweep asks for every power of two between these. The device takes the nearest that it has. */
enum { LOWEST_PANEL = 4, HIGHEST_PANEL = 1 << 14, NARROWEST_PASS = 4 };

static const double SWEEP_SECONDS = 1e-3; /* the least time spent on one tiling */
static const double CLOSE         = 1.3;  /* a tiling within this factor of the best so far is timed again, lest noise hide it */

typedef struct {
  int64_t panel_rows, pass_columns;
  double  seconds;
} Tiling;

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  const Dense     *dense = &contender->arena->dense;
  const EsslaDense x = DenseInput(dense, SpMMLayout(contender)), y = DenseOutput(dense, SpMMLayout(contender));

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++)
    PetscCallCore(essla_matrix_multiply_dense(contender->data, ESSLA_NORMAL, &x, ESSLA_OVERWRITE, &y));
  PetscFunctionReturn(0);
}

static PetscErrorCode Prepare(const Contender *contender)
{
  const Dense     *dense = &contender->arena->dense;
  const EsslaDense x = DenseInput(dense, SpMMLayout(contender)), y = DenseOutput(dense, SpMMLayout(contender));

  PetscFunctionBeginUser;
  PetscCallCore(essla_matrix_prepare_dense(contender->data, ESSLA_NORMAL, &x, &y));
  PetscFunctionReturn(0);
}

/* That of the latest product. */
static PetscErrorCode GetTiling(const Contender *contender, Tiling *tiling)
{
  PetscFunctionBeginUser;
  PetscCallCore(essla_matrix_get_count(contender->data, ESSLA_NORMAL, ESSLA_COUNT_SPMM_PANEL_ROWS, &tiling->panel_rows));
  PetscCallCore(essla_matrix_get_count(contender->data, ESSLA_NORMAL, ESSLA_COUNT_SPMM_PASS_COLUMNS, &tiling->pass_columns));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetTiling(const Contender *contender, const Tiling *tiling)
{
  PetscFunctionBeginUser;
  PetscCallCore(essla_matrix_set_panel_rows(contender->data, (int)tiling->panel_rows));
  PetscCallCore(essla_matrix_set_pass_columns(contender->data, (int)tiling->pass_columns));
  PetscCall(Prepare(contender));
  PetscFunctionReturn(0);
}

static PetscErrorCode TryTiling(const Contender *contender, Tiling tiling, Tiling *best)
{
  double again;

  PetscFunctionBeginUser;
  PetscCall(SetTiling(contender, &tiling));
  PetscCall(ContenderTime(contender, 1, &tiling.seconds));
  if (tiling.seconds < CLOSE * best->seconds || tiling.seconds < SWEEP_SECONDS) {
    PetscCall(ContenderTime(contender, (PetscInt)ceil(SWEEP_SECONDS / tiling.seconds), &again));
    tiling.seconds = fmin(tiling.seconds, again);
  }
  if (tiling.seconds < best->seconds) *best = tiling;
  PetscFunctionReturn(0);
}

/* The winner's time here is flattered by noise, and is not used: it goes on to race the chosen tiling afresh. */
static PetscErrorCode Sweep(const Contender *contender)
{
  const int columns = contender->arena->dense.columns;
  Tiling    best = {.seconds = INFINITY}, taken = {0};

  PetscFunctionBeginUser;
  for (int64_t rows = LOWEST_PANEL; rows <= HIGHEST_PANEL; rows *= 2) {
    const int64_t previous = taken.panel_rows;

    PetscCall(SetTiling(contender, &(Tiling){.panel_rows = rows}));
    PetscCall(GetTiling(contender, &taken));
    if (taken.panel_rows == previous) continue;
    for (int64_t pass = NARROWEST_PASS; pass == NARROWEST_PASS || pass / 2 < columns; pass *= 2)
      PetscCall(TryTiling(contender, (Tiling){rows, pass, NAN}, &best));
    rows = PetscMax(rows, taken.panel_rows);
  }
  PetscCall(SetTiling(contender, &best));
  PetscFunctionReturn(0);
}

static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  Timing *timing = contender->timing;
  Tiling  tiling;
  int64_t bytes;

  PetscFunctionBeginUser;
  PetscCall(GetTiling(contender, &tiling));
  PetscCall(PetscSNPrintf(timing->variant, sizeof timing->variant, "%d x %d", (int)tiling.panel_rows, (int)tiling.pass_columns));
  PetscCallCore(essla_matrix_get_count(contender->data, ESSLA_NORMAL, ESSLA_COUNT_SPMM_WORKSPACE_BYTES, &bytes));
  timing->memory_bytes = (double)bytes;
  PetscCall(DenseCheck(&contender->arena->dense, SpMMLayout(contender), cause));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  essla_matrix_destroy(contender->data);
  return 0;
}

PetscErrorCode CoreSpMMSetUp(Contender *contender)
{
  const Arena *arena = contender->arena;
  double       start, end;

  PetscFunctionBeginUser;
  contender->run     = Multiply;
  contender->check   = Check;
  contender->destroy = Destroy;
  PetscCall(ArenaCreateCoreMatrix(arena, &arena->resident, (EsslaMatrix **)&contender->data));
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  PetscCall(contender->peer == PEER_SWEEP ? Sweep(contender) : Prepare(contender));
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  contender->timing->preparation_seconds = end - start;
  PetscFunctionReturn(0);
}
