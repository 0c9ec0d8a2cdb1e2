/* What the files of the performance model share. The backends charge their own products with dense and sparse matrices.

   cost.c      the formula               tiles.c      products with vectors          forecast.c   every candidate's time
   profile.c   the constants in use      locality.c   their reads of x               calibrate.c  timing specimens.c's matrices
   builtin.c   the default ones          payback.c    when packing repays itself     fit.c        constants from those times */
#pragma once
#include "core/matrix.h"
#include <essla_model.h>

/* What a tile's time depends on, besides its bytes. */
typedef struct {
  EsslaKernel form;
  int         block;
  Coding      coding;
  double      rows, slots;        /* a dense tile's slots are its span */
  double      constants, mirrors; /* among a diagonal tile's slots */
} TileLoad;

/* Of a product's reads of x, the shares that miss ever larger caches. */
typedef struct {
  double scattered, near, far;
  double uneven_rows; /* a share too */
  double longest_row;
} Locality;

/* tiles.c. Only with `in_detail` is a plan's pattern fetched from its device. */
void        essla_charge_tile(Cost *cost, const TileRules *rules, const TileLoad *tile);
void        essla_charge_pass(Cost *cost, const EsslaMatrix *matrix, const Csr *csr, int vector_bytes);
void        essla_charge_rows(Cost *cost, const Csr *csr, EsslaOperation operation, const Locality *locality);
EsslaStatus essla_charge_plan(Cost *cost, const EsslaMatrix *matrix, const Plan *plan, bool in_detail, double *gathered);
EsslaStatus essla_charge_vector_product(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation);
double      essla_free_steps(const Cost *product);
float       essla_least_dense_fill(const TileRules *rules, const Cost *pass);

/* locality.c. The plan is of this very matrix, or NULL for its rows in their order. */
EsslaStatus essla_measure_locality(const EsslaMatrix *matrix, const Csr *csr, const Plan *plan, Locality *locality);

/* payback.c */
void        essla_charge_analysis(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation);
void        essla_charge_load(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation);
void        essla_charge_dense_analysis(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation, bool reorders);
Payback     essla_vector_payback(const EsslaMatrix *matrix, EsslaOperation operation, int vector_bytes);
SpmmPayback essla_dense_payback(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns);

/* forecast.c */
EsslaStatus essla_borrow_matrix(EsslaMatrix *matrix, EsslaKernel kernel, EsslaPack pack, EsslaMatrix **borrower);
void essla_charge_dense_product(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation, DenseOperands operands, bool packed);

static inline Cost no_cost(const EsslaMatrix *matrix)
{
  return essla_no_cost(matrix->backend->device);
}

static inline double seconds_of(const Cost *cost)
{
  return 1e-9 * essla_time(cost);
}

/* Of a lane that has so many rows of this length. Their loads overlap. */
static inline double chain_steps(double length, int block)
{
  return length * (1 + (block - 1) / 4.0);
}

/* Sorted rows leave lanes idle for about half of the longest one's steps in all. */
static inline double estimated_slots(const TileRules *rules, double entries, double rows, double longest_row)
{
  return entries + (rows > 0 ? rules->slice_rows * LARGER(longest_row - entries / rows, 0) / 2 : 0);
}
