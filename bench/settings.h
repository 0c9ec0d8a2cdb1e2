/* The benchmark's options. docs/benchmarks.md describes them. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "result.h"

#include <petscessla.h>

typedef enum { SUITE_SPMV, SUITE_PROLONGATORS, SUITE_END_TO_END, SUITE_COUNT } Suite;

/* Two more choices follow the generated families. */
enum { FAMILY_REAL = FAMILY_COUNT, FAMILY_REPEATED, FAMILY_CHOICES };

enum { DEVICE_COUNT = 2, MOST_ROUNDS = 99 };

typedef struct {
  unsigned devices, layouts, peers, suites, families;
  bool     devices_given;
  bool     partial; /* some matrices are left out */
  int64_t  nonzeros[DEVICE_COUNT], repeat_nonzeros[DEVICE_COUNT], solver_nonzeros;
  int64_t  rounds, seed;
  char     folder[PETSC_MAX_PATH_LEN], real_pattern[NAME_LENGTH], json[PETSC_MAX_PATH_LEN];
} Settings;

/* The options that choose matrices are read only if with_suites. */
PetscErrorCode SettingsFromOptions(MPI_Comm comm, bool with_suites, Settings *settings);

/* Whether the matrices are smaller than by default, and so may not be out of cache. */
bool SettingsUndersized(const Settings *settings, EsslaDevice device);

#endif
