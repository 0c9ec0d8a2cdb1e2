/* One fused product with its expected result, to be run under many settings. */
#pragma once
#include "../core/samples.h"
#include "core/solve/fused.h"

/* The terms that a product has, and how its operands coincide. */
enum {
  WITH_D        = 1,
  WITH_B        = 2,
  WITH_Z        = 4,
  WITH_W        = 8,
  WITH_OWN      = 16, /* if the matrix is square */
  B_IS_Y        = 32,
  Z_IS_ALSO_Y   = 64,
  KEEP_ALL      = 128,
  NONFINITE_X   = 256,
  TERM_MIXTURES = 512
};

typedef struct {
  EsslaOperation operation;
  int            terms;
  int64_t        count;    /* of numbers in y */
  Fused          product;  /* on the device */
  double        *expected; /* y, then the dots */
  double        *allowed;  /* the error of each */
} Trial;

/* Fills the pools of random numbers that all operands are taken from. */
void make_pools(void);
void free_pools(void);

Trial make_trial(const Sample *sample, EsslaOperation operation, EsslaScalarType scalar, int32_t columns, int terms);
void  free_trial(Trial *trial);

/* Also checks that nothing past y is written. `digest`, unless NULL, gets a hash of the result's bits. */
bool trial_passes(const Trial *trial, const Subject *subject, uint64_t *digest);
