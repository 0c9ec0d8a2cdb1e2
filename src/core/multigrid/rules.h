/* The rules of smoothed aggregation, which docs/aggregation.md explains. Those that decide the aggregates only multiply and compare,
   so every device finds the same ones, in whatever order it visits the entries. */
#pragma once
#include "core/multigrid/backend.h"
#include <math.h>

/* A row whose other entries are all this far below its diagonal is solved by the smoother alone: a Dirichlet or penalty row, an
   isolated vertex, a mode without room. */
#define LONE_ROW_RATIO 1e-6

/* Stretched elements have entries of the diagonal's sign, up to twice the largest other, across which the error is not smooth.
   They still count for something, or a mass matrix could not be coarsened. */
#define LIKE_SIGN_WEIGHT 0.1

/* Low enough that the ghosts of an isotropic problem never count. */
#define GHOST_WEIGHT 0.1

/* A mode with less of its norm left outside the span of the earlier ones is rounding error. */
#define RANK_TOLERANCE 1e-10

/* Smoothing a node with more would tie all their aggregates to each other, and fill the coarse level. */
enum { HUB_NEIGHBOURS = 512 };

/* Whether an entry off the diagonal, a ghost's too, keeps its row from being lone. */
SHARED_RULE bool couples_row(double value, double diagonal)
{
  return fabs(value) > LONE_ROW_RATIO * fabs(diagonal);
}

/* What scales a row and its column to a unit diagonal, with the diagonal's sign. Zero cuts a lone row off. */
SHARED_RULE double row_scale(double diagonal, bool lone)
{
  return lone ? 0 : copysign(1 / sqrt(fabs(diagonal)), diagonal);
}

/* Of a local entry between two nodes. Their connection is as strong as its strongest entry. */
SHARED_RULE float entry_strength(double value, double scale_of_row, double scale_of_column, bool same_component)
{
  const double scaled = value * scale_of_row * fabs(scale_of_column);
  return (float)(same_component && scaled > 0 ? LIKE_SIGN_WEIGHT * scaled : fabs(scaled));
}

/* A ghost's entry only competes for the node's strongest, so that a node cut off from its line does not cling to weak neighbours.
   Its column's scale is a guess, so it must win by far. */
SHARED_RULE float ghost_strength(double value, double scale_of_row)
{
  return (float)(GHOST_WEIGHT * fmin(fabs(value * scale_of_row * scale_of_row), 1.0));
}

/* Nodes of several rows bring several coarse unknowns to each aggregate, which must be larger to repay them. */
SHARED_RULE double threshold_for_block(double threshold, int32_t block)
{
  return block > 1 ? threshold / 2 : threshold;
}

/* `strongest` is among the node's own connections, so the relation need not be symmetric. */
SHARED_RULE bool is_strong(float strength, float strongest, double threshold)
{
  return strength > 0 && strength >= (float)threshold * strongest;
}

/* No two nodes have the same, and none has zero. */
SHARED_RULE uint32_t root_priority(int32_t node)
{
  uint32_t bits = ((uint32_t)node + 1) * 0x9e3779b1U;
  bits          = (bits ^ bits >> 15) * 0x85ebca6bU;
  bits          = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

/* Whether a leftover node would rather follow one strong neighbour than another. */
SHARED_RULE bool pulls_harder(float strength, int32_t node, float other_strength, int32_t other_node)
{
  return strength != other_strength ? strength > other_strength : node < other_node;
}

/* From the squares of a mode's norm in an aggregate, before and after it was made orthogonal to the earlier ones. */
SHARED_RULE bool mode_has_room(double square_before, double square_after)
{
  return square_after > RANK_TOLERANCE * RANK_TOLERANCE * square_before;
}

/* An aggregate's triangle of the coarse modes. */
SHARED_RULE const double *triangle_of(const Tentative *tentative, int32_t aggregate)
{
  return tentative->coarse + (int64_t)aggregate * tentative->modes * tentative->modes;
}

SHARED_RULE bool has_every_mode(const Tentative *tentative, int32_t aggregate)
{
  const double *triangle = triangle_of(tentative, aggregate);
  for (int m = 0; m < tentative->modes; m++)
    if (triangle[m * tentative->modes + m] == 0) return false;
  return true;
}

/* Only an aggregate with every mode can stand in for dropped ones. The exception is a node whose strong neighbours' aggregates all lack
   one too. They then lie on a line, as in a thin structure, and what is dropped adds up to nothing for the rotation about it. */
SHARED_RULE bool drops_weak_connections(bool own_has_every_mode, bool a_neighbours_has_every_mode)
{
  return own_has_every_mode || !a_neighbours_has_every_mode;
}

/* From a node's local entries. A hub drops all its connections. */
SHARED_RULE bool is_hub(int32_t entries, int32_t block)
{
  return entries > (int64_t)HUB_NEIGHBOURS * block * block;
}

/* Adds to `lost` what dropped terms, `factor` times `terms` in the columns of an aggregate, gave to each mode. */
SHARED_RULE void add_lost_terms(int modes, const double *triangle, double factor, const double *terms, double *lost)
{
  for (int m = 0; m < modes; m++)
    for (int n = m; n < modes; n++) lost[n] += factor * terms[m] * triangle[m * modes + n];
}

/* Turns `lost` into the terms that give the same to each mode from the columns of the row's own aggregate. */
SHARED_RULE void lump_lost_modes(const Tentative *tentative, int32_t aggregate, double *lost)
{
  const int     modes    = tentative->modes;
  const double *triangle = triangle_of(tentative, aggregate);
  for (int m = 0; m < modes; m++) {
    lost[m] = triangle[m * modes + m] == 0 ? 0 : lost[m] / triangle[m * modes + m];
    for (int n = m + 1; n < modes; n++) lost[n] -= lost[m] * triangle[m * modes + n];
  }
}
