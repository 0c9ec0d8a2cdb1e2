/* Dense matrices on the host, and plain arithmetic to hold SpAMM against. */
#pragma once
#include "../core/harness.h"
#include <essla_spamm.h>

/* Row-major. */
typedef struct {
  int64_t rows, columns;
  double *value;
} Plain;

/* A copy on the device. What lies around its values holds a mark. */
typedef struct {
  EsslaDense      dense;
  EsslaScalarType scalar;
  void           *memory;
  int64_t         offset, count;
} Placed;

typedef enum { EXPONENTIAL, ALGEBRAIC, SCATTERED_TILES, FLAT, DECAYS } Decay;

Plain zero_plain(int64_t rows, int64_t columns);
/* Every value is exact in the scalar type. */
Plain decaying(int64_t rows, int64_t columns, Decay decay, bool is_signed, double scale, EsslaScalarType scalar);

Placed place(const Plain *plain, EsslaScalarType scalar, EsslaLayout layout, int64_t padding);
/* Frees it. Returns false if a mark was overwritten. */
bool take_back(Placed *placed, Plain *plain);

void set_tiled(EsslaTiled *tiled, const Plain *plain, EsslaScalarType scalar, bool by_csr);
/* Into a matrix of the right size. */
bool get_tiled(const EsslaTiled *tiled, Plain *plain, EsslaScalarType scalar, bool by_csr);

double norm_of(const Plain *plain);
/* The norms of A B and of C - A B, in long double. */
void    compare_product(const Plain *a, const Plain *b, const Plain *c, double *norm, double *error);
int64_t products_over(const Plain *a, const Plain *b, double threshold);
