/* The scalar steps of CG, BiCGStab and GMRES, which turn one pass's sums into the next one's factors. Each backend runs them. */
#pragma once
#include "core/krylov/backend.h"
#include <math.h>

/* One column's view of a step. */
typedef struct {
  Recurrence   *state;
  const double *sums;
  double       *factors;
  int64_t       columns;
} Lane;

SHARED_RULE double sum_of(Lane lane, int row)
{
  return lane.sums[row * lane.columns];
}

SHARED_RULE void set_factor(Lane lane, int row, double factor)
{
  lane.factors[row * lane.columns] = factor;
}

SHARED_RULE void suspect(Lane lane, bool symptom, RecurrenceHealth health)
{
  if (symptom && lane.state->live && lane.state->health == RECURRENCE_SOUND) lane.state->health = health;
}

/* 0 for a column that has ended or gone wrong, so that its correction stays as it is. */
SHARED_RULE double quotient(Lane lane, double dividend, double divisor)
{
  suspect(lane, !isfinite(dividend) || !isfinite(divisor), RECURRENCE_NOT_FINITE);
  suspect(lane, divisor == 0, RECURRENCE_BROKE_DOWN);
  return lane.state->live && lane.state->health == RECURRENCE_SOUND ? dividend / divisor : 0;
}

/* Where the residual was replaced, Polak and Ribiere's choice makes the new direction conjugate to the last. Otherwise the usual one
   serves, which suffers far less from rounding. */
SHARED_RULE void cg_beta(Lane lane, bool settled)
{
  Recurrence *state = lane.state;
  state->rho        = sum_of(lane, SUM_YZ);
  if (settled) set_factor(lane, CG_TURN, 0);
  const bool   replaced = settled && state->replaced;
  const double dividend = replaced ? -sum_of(lane, SUM_ZU) : state->rho, divisor = replaced ? state->curvature : state->old_rho;
  set_factor(lane, CG_TURN + 1, state->fresh ? 0 : quotient(lane, dividend, divisor));
}

/* Like PETSc's CG, it accepts a negative definite matrix or preconditioner. */
SHARED_RULE void cg_alpha(Lane lane)
{
  Recurrence  *state     = lane.state;
  const double curvature = sum_of(lane, 0);
  suspect(lane, state->rho == 0 || (!state->fresh && state->rho * state->old_rho < 0), RECURRENCE_INDEFINITE_PC);
  suspect(lane, curvature == 0 || (!state->fresh && curvature * state->curvature < 0), RECURRENCE_INDEFINITE_MATRIX);
  const double alpha = quotient(lane, state->rho, curvature);
  state->old_rho     = state->rho;
  state->curvature   = curvature;
  state->fresh       = false;
  set_factor(lane, CG_DESCENT, 1);
  set_factor(lane, CG_DESCENT + 1, -alpha);
  set_factor(lane, CG_SETTLEMENT, 1);
  set_factor(lane, CG_TURN, alpha);
}

SHARED_RULE void bcgs_beta(Lane lane)
{
  Recurrence *state = lane.state;
  state->rho        = sum_of(lane, SUM_ZU);
  const double beta = state->fresh ? 0 : quotient(lane, state->rho, state->old_rho) * quotient(lane, state->alpha, state->omega);
  set_factor(lane, BCGS_DIRECTION, beta);
  set_factor(lane, BCGS_DIRECTION + 1, 1);
  set_factor(lane, BCGS_DIRECTION + 2, state->fresh ? 0 : -beta * state->omega);
}

SHARED_RULE void bcgs_alpha(Lane lane)
{
  Recurrence *state = lane.state;
  state->alpha      = quotient(lane, state->rho, sum_of(lane, 0));
  state->old_rho    = state->rho;
  state->fresh      = false;
  set_factor(lane, BCGS_FIRST_HALF, 1);
  set_factor(lane, BCGS_FIRST_HALF + 1, -state->alpha);
}

SHARED_RULE void bcgs_omega(Lane lane)
{
  Recurrence *state = lane.state;
  state->omega      = quotient(lane, sum_of(lane, SUM_ZU), sum_of(lane, SUM_YY));
  set_factor(lane, BCGS_CORRECTION, 1);
  set_factor(lane, BCGS_CORRECTION + 1, state->alpha);
  set_factor(lane, BCGS_CORRECTION + 2, state->omega);
  set_factor(lane, BCGS_SECOND_HALF, 1);
  set_factor(lane, BCGS_SECOND_HALF + 1, -state->omega);
}

/* GMRES's least-squares problem, kept triangular by Givens rotations. The basis is not normalised, which saves a pass. */
typedef struct {
  double *shrink; /* 1 over the length of each basis vector */
  double *cosine, *sine, *right_side;
  double *matrix; /* by columns */
  int64_t height;
} Hessenberg;

SHARED_RULE Hessenberg hessenberg_of(const Step *step, int column)
{
  const int64_t    height = step->restart + 1;
  double          *first  = step->hessenberg + column * hessenberg_doubles(step->restart);
  const Hessenberg h      = {first, first + height, first + 2 * height, first + 3 * height, first + 4 * height, height};
  return h;
}

SHARED_RULE void gmres_start(Lane lane, Hessenberg h)
{
  h.right_side[0] = sqrt(sum_of(lane, SUM_YY));
  h.shrink[0]     = quotient(lane, 1, h.right_side[0]);
}

/* Classical Gram-Schmidt. The earlier rotations are applied on the way. */
SHARED_RULE void gmres_project(Lane lane, Hessenberg h, int j)
{
  double      *entries = h.matrix + j * h.height, carried = 0;
  const double shrink = h.shrink[j];
  set_factor(lane, 0, shrink);
  for (int i = 0; i <= j; i++) {
    const double own_shrink = h.shrink[i], entry = sum_of(lane, i) * own_shrink * shrink;
    const double cosine = i > 0 ? h.cosine[i - 1] : 1, sine = i > 0 ? h.sine[i - 1] : 0;
    set_factor(lane, i + 1, -entry * own_shrink);
    if (i > 0) entries[i - 1] = cosine * carried + sine * entry;
    carried = cosine * entry - sine * carried;
  }
  entries[j] = carried;
}

/* Returns the residual's norm. */
SHARED_RULE double gmres_rotate(Lane lane, Hessenberg h, int j)
{
  double      *diagonal = h.matrix + j * h.height + j;
  const double length = sqrt(sum_of(lane, SUM_YY)), radius = hypot(*diagonal, length), before = h.right_side[j];
  h.cosine[j]         = quotient(lane, *diagonal, radius);
  h.sine[j]           = quotient(lane, length, radius);
  h.shrink[j + 1]     = length > 0 ? quotient(lane, 1, length) : 0;
  h.right_side[j]     = h.cosine[j] * before;
  h.right_side[j + 1] = -h.sine[j] * before;
  *diagonal           = radius;
  return fabs(lane.state->health == RECURRENCE_SOUND ? h.right_side[j + 1] : before);
}

/* A last column that went wrong is left out. */
SHARED_RULE void gmres_solve(Lane lane, Hessenberg h, int last)
{
  const int usable = !lane.state->live ? 0 : lane.state->health == RECURRENCE_SOUND ? last + 1 : last;
  for (int i = usable - 1; i >= 0; i--) {
    double rest = h.right_side[i];
    for (int j = i + 1; j < usable; j++) rest -= h.matrix[j * h.height + i] * lane.factors[j * lane.columns];
    set_factor(lane, i, rest / h.matrix[i * h.height + i]);
  }
  for (int i = 0; i <= last; i++) set_factor(lane, i, i < usable ? lane.factors[i * lane.columns] * h.shrink[i] : 0);
}

SHARED_RULE void set_estimate(Lane lane, double estimate)
{
  lane.state->estimate = estimate;
  suspect(lane, !isfinite(estimate), RECURRENCE_NOT_FINITE);
}

/* The columns are independent of each other here. */
SHARED_RULE void take_step(const Step *step, int32_t columns, int column)
{
  const Lane lane = {&step->progress->columns[column], step->sums + column, step->factors + column, columns};
  if (step->kind == STEP_CG_FINISH || step->kind == STEP_BCGS_FINISH) set_estimate(lane, sqrt(sum_of(lane, SUM_YY)));
  switch (step->kind) {
  case STEP_CG_FINISH: cg_beta(lane, false); break;
  case STEP_CG_BETA: cg_beta(lane, step->progress->age == 0); break;
  case STEP_CG_ALPHA: cg_alpha(lane); break;
  case STEP_BCGS_FINISH:
  case STEP_BCGS_BETA: bcgs_beta(lane); break;
  case STEP_BCGS_ALPHA: bcgs_alpha(lane); break;
  case STEP_BCGS_OMEGA: bcgs_omega(lane); break;
  case STEP_GMRES_FINISH: set_estimate(lane, gmres_rotate(lane, hessenberg_of(step, column), step->index)); break;
  case STEP_GMRES_START: gmres_start(lane, hessenberg_of(step, column)); break;
  case STEP_GMRES_PROJECT: gmres_project(lane, hessenberg_of(step, column), step->index); break;
  case STEP_GMRES_SOLVE: gmres_solve(lane, hessenberg_of(step, column), step->index); break;
  }
}

/* After all columns have taken the step: if it ends an iteration, counts that, and decides whether the next may run. */
SHARED_RULE void close_step(const Step *step, int32_t columns)
{
  if (step->kind != STEP_CG_FINISH && step->kind != STEP_BCGS_FINISH && step->kind != STEP_GMRES_FINISH) return;
  Progress *progress = step->progress;
  bool      any_due = false, all_arrived = true;
  double    squares = 0;
  for (int column = 0; column < columns; column++) {
    const Recurrence *state = &progress->columns[column];
    if (!state->live) continue;
    const double norm = state->estimate / progress->scale[column];
    squares += norm * norm;
    any_due |= state->health != RECURRENCE_SOUND || state->estimate <= state->floor || state->estimate >= state->ceiling;
    all_arrived &= state->estimate <= state->target;
  }
  progress->norms[progress->age++ % LONGEST_BATCH] = sqrt(squares);
  progress->halted                                 = any_due || all_arrived;
}
