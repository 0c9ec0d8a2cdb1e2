/* SpAMM against the dense library and cuSPARSE, on matrices with decay. Every product is A times a copy of A, from dense arrays on the
   device to a dense array there. */
#pragma once
#include "../model/device.h"
#include <essla_spamm.h>
#include <stdbool.h>

/* decay.c. Row-major, on the host. */
typedef struct {
  const char *name;
  int         dimensions; /* of the grid whose points the rows are, in Morton's order */
  bool        is_algebraic, is_signed;
} Decay;

enum { DECAYS = 5 };
extern const Decay decays[DECAYS];

void fill_decay(const Decay *decay, int64_t n, double *values);
/* The caller frees it. */
double *read_dense(const char *path, int64_t *n);

/* peers.c. The sparse one returns its fastest algorithm's seconds, for the entries above `drop`. */
void   library_product(EsslaDevice device, EsslaScalarType scalar, bool tf32, int64_t n, const void *a, const void *b, void *c);
double time_cusparse(int64_t n, const double *values, double drop, double *fill);
