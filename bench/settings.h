/* The benchmark's options. docs/benchmarks.md describes them. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "result.h"

#include <petscessla.h>

typedef enum {
  SUITE_SPMV,
  SUITE_PROLONGATORS,
  SUITE_END_TO_END,
  SUITE_SPMM,
  SUITE_TILING,
  SUITE_SPGEMM,
  SUITE_EX56,
  SUITE_SUPERLU,
  SUITE_PRECISION,
  SUITE_KRYLOV,
  SUITE_MULTIGRID,
  SUITE_COUNT
} Suite;

/* Three more choices follow the generated families. */
enum { FAMILY_REAL = FAMILY_COUNT, FAMILY_REPEATED, FAMILY_EX56, FAMILY_CHOICES };

enum { DEVICE_COUNT = 2, MOST_ROUNDS = 99, MOST_COLUMN_COUNTS = 16 };

typedef struct {
  unsigned devices, layouts, peers, suites, families;
  bool     devices_given, rounds_given;
  bool     partial; /* some families or real matrices are left out */
  int64_t  nonzeros[DEVICE_COUNT], repeat_nonzeros[DEVICE_COUNT], solver_nonzeros, lu_rows;
  int64_t  spmm_nonzeros[DEVICE_COUNT], dense_bytes[DEVICE_COUNT], spgemm_nonzeros[DEVICE_COUNT], ksp_nonzeros[DEVICE_COUNT];
  int64_t  rounds, seed;
  int      columns[MOST_COLUMN_COUNTS]; /* of the dense operands, ascending; 0 past the last */
  char     folder[PETSC_MAX_PATH_LEN], real_pattern[NAME_LENGTH], json[PETSC_MAX_PATH_LEN], ex56_times[PETSC_MAX_PATH_LEN];
} Settings;

/* The options that choose matrices are read only if with_suites. */
PetscErrorCode SettingsFromOptions(MPI_Comm comm, bool with_suites, Settings *settings);

/* Whether the matrices of these operations are smaller than by default, and so may not be out of cache. */
bool SettingsUndersized(const Settings *settings, EsslaDevice device, unsigned operations);

/* Whether the column counts are those that the targets name. */
bool SettingsHaveDefaultColumns(const Settings *settings);

#endif
