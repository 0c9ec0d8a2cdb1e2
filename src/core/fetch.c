/* Copies on the host of what a backend holds. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/memory.h"

EsslaStatus essla_fetch(const EsslaMatrix *matrix, const void *from, size_t bytes, void *pointer)
{
  void *host;
  TRY(essla_allocate(bytes, &host));
  const EsslaStatus status = matrix->backend->copy(&matrix->run, host, from, bytes);
  if (status == ESSLA_OK) memcpy(pointer, &host, sizeof host);
  else free(host);
  return status;
}

EsslaStatus essla_fetch_plan(const EsslaMatrix *matrix, const Plan *plan, Tile **tiles, uint8_t **pattern)
{
  TRY(essla_fetch(matrix, plan->tiles, (size_t)tile_count(plan) * sizeof **tiles, tiles));
  return pattern ? essla_fetch(matrix, plan->pattern, (size_t)plan->pattern_bytes, pattern) : ESSLA_OK;
}

/* A matrix without rows need have no arrays. */
static EsslaStatus fetch_pattern(const EsslaMatrix *matrix, const Csr *csr, Csr *host)
{
  static const int32_t no_rows[] = {0};
  host->row_start = host->column = NULL;
  TRY(essla_fetch(matrix, csr->rows ? csr->row_start : no_rows, ((size_t)csr->rows + 1) * sizeof(int32_t), &host->row_start));
  return essla_fetch(matrix, csr->column, (size_t)csr->entries * sizeof(int32_t), &host->column);
}

EsslaStatus essla_fetch_csr(const EsslaMatrix *matrix, const Csr *csr, Csr *host)
{
  const size_t entries = (size_t)csr->entries;
  *host                = (Csr){.rows = csr->rows, .columns = csr->columns, .entries = csr->entries, .scalar = csr->scalar};
  TRY(fetch_pattern(matrix, csr, host));
  if (csr->source) TRY(essla_fetch(matrix, csr->source, entries * sizeof(int32_t), &host->source));
  return csr->value ? essla_fetch(matrix, csr->value, entries * (size_t)scalar_bytes(csr->scalar), &host->value) : ESSLA_OK;
}

void essla_free_csr(const Csr *host)
{
  free((void *)host->row_start);
  free((void *)host->column);
  free((void *)host->source);
  free((void *)host->value);
}

EsslaStatus essla_open_pattern(const EsslaMatrix *matrix, const Csr *csr, Csr *host)
{
  *host = *csr;
  return matrix->backend->device == ESSLA_DEVICE_CPU ? ESSLA_OK : fetch_pattern(matrix, csr, host);
}

void essla_close_pattern(const EsslaMatrix *matrix, const Csr *host)
{
  if (matrix->backend->device == ESSLA_DEVICE_CPU) return;
  free((void *)host->row_start);
  free((void *)host->column);
}
