/* What calibration's files share. */
#pragma once
#include "core/model/model.h"

/* A product or phase that was timed. */
typedef struct {
  Cost   cost;
  double counts[RATES];
  double nanoseconds;
  double yardstick; /* the time of a fixed product, just before */
  bool   is_slowed; /* by another guest or thread on the same core */
} Observation;

typedef enum { FILL_RANDOM, FILL_SYMMETRIC, FILL_BY_DIAGONAL, FILL_FEW, FILL_SHORT, FILL_ONES } SpecimenValues;

/* A kind of generated matrix. With a radius, each point of a 3-D grid joins some of the points that near. Otherwise each row has runs
   of columns at random places within its reach. */
typedef struct {
  int            radius; /* squared */
  double         kept;   /* the share of those points */
  double         length; /* of a mean row, without a radius */
  double         spread; /* of the lengths' logarithm */
  double         reach;  /* in columns */
  int            run, block;
  SpecimenValues values;
  int            hub; /* the first of every so many rows is joined to them all, both ways; or 0 */
} Species;

/* Its arrays are on the matrix's device. */
typedef struct {
  EsslaMatrix *matrix;
  void        *arrays;
} Specimen;

extern const Species essla_species[];
extern const int     essla_species_count;

/* specimens.c. A square matrix of about so many entries. The caller frees it, after a failure too. */
EsslaStatus essla_make_specimen(const Backend *backend, const Species *species, double entries, Specimen *specimen);
void        essla_free_specimen(const Backend *backend, Specimen *specimen);
double      essla_mean_length(const Species *species);

/* fit.c. Moves the rates that are not zero, so that the observations' costs come near their times. */
EsslaStatus essla_fit_rates(const Observation *observations, int count, double rates[RATES]);
