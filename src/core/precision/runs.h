/* Lets an adapter keep a symmetric matrix symmetric when it is cut into blocks. Not part of the public interface. */
#pragma once
#include <essla.h>
#include <stdbool.h>

/* Cuts the rows into runs of entries, which the adaptive rule then takes for rows. `run_start` is on the host, and is like a CSR
   matrix's row starts. They last as long as the pattern. */
EsslaStatus essla_matrix_set_runs(EsslaMatrix *matrix, int32_t runs, const int32_t *run_start);
bool        essla_matrix_has_runs(const EsslaMatrix *matrix);
