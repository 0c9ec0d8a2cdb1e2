/* Levels to coarsen, what a device makes of them, and the checks of that. Everything here is on the host. */
#pragma once
#include "../core/harness.h"
#include "core/multigrid/rules.h"
#include <stdlib.h>

#define DAMPING 0.6

typedef struct {
  Sample  matrix, ghosts; /* the second may be all zeros */
  int32_t block, modes;
  double *near_null, threshold;
} Level;

typedef struct {
  int32_t count, *of_row;
  double *tentative, *coarse;
  Sample  prolongator;
} Outcome;

/* Trilinear elements on a free box. With a block of 3 it is elastic, and has the rigid body modes. */
typedef struct {
  int32_t side, block;
  double  height;   /* of an element, whose other edges are 1 */
  double  contrast; /* of the coefficient in the upper half */
} Box;

/* levels.c */
Level  make_box(Box box);
Level  make_star(int32_t leaves);
Level  make_coarse_level(const Level *fine, const Outcome *outcome);
void   remove_entries(Sample *matrix, double share);
void   make_identity_row(Sample *matrix, int32_t row);
double diagonal_of(const Sample *matrix, int32_t row);
void   free_matrix(Sample *matrix);
void   free_level(Level *level);

/* steps.c */
Outcome coarsen(const Level *level, EsslaDevice where, int threads);
void    free_outcome(Outcome *outcome);

/* sweep.c */
bool aggregates_match_sweep(const Level *level, const Outcome *outcome);

/* checks.c */
bool modes_are_factored(const Level *level, const Outcome *outcome);
bool pattern_has_whole_blocks(const Level *level, const Outcome *outcome);
bool prolongator_is_smoothed(const Level *level, const Outcome *outcome);
/* The CPU's own Galerkin step, with each instruction set, first and again. */
bool galerkin_matches_product(const Level *level, const Outcome *outcome);
bool outcomes_agree(const Level *level, const Outcome *a, const Outcome *b, double tolerance);
