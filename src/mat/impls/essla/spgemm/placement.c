/* Moving values between a consecutive array and their places. The GPU does it by multiplying with a selection matrix, so its
   additions too have a fixed order. */
#include "spgemm.h"

static PetscErrorCode CreateSelection(Pool *pool, Placement *placement, int part, PetscInt size)
{
  const PetscInt entries = placement->entries;
  PetscInt      *row_start, *column, row = 0, count = 0;
  PetscScalar   *ones, *values;
  Local          selection;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, entries + 1, &row_start));
  PetscCall(PoolHostArray(pool, entries, &column));
  PetscCall(PoolHostArray(pool, entries, &ones));
  row_start[0] = 0;
  for (const Run *run = placement->runs; run < placement->runs + placement->run_count; run++)
    for (PetscInt k = 0; k < (PetscInt)run->length; k++) {
      if (run->part == part) {
        ones[count]     = 1;
        column[count++] = run->start + k;
      }
      row_start[++row] = count;
    }
  if (count > 0) {
    PetscCall(PoolDeviceArray(pool, count, &values));
    PetscCall(BytesCopyTo(ESSLA_DEVICE_CUDA, values, ones, (size_t)count * sizeof *ones));
    PetscCall(LocalCreate(pool, &(Pattern){entries, size, row_start, column}, values, &selection));
    placement->selection[part] = selection.core;
  }
  PoolRelease(pool, ones);
  PoolRelease(pool, column);
  PoolRelease(pool, row_start);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the last run. `sizes` are those of the arrays that the runs lie in. */
PetscErrorCode PlacementFinish(Pool *pool, Placement *placement, const PetscInt sizes[PARTS])
{
  PetscFunctionBegin;
  if (pool->device == ESSLA_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  for (int part = 0; part < PARTS; part++)
    if (sizes[part] > 0) PetscCall(CreateSelection(pool, placement, part, sizes[part]));
  PoolRelease(pool, placement->runs);
  placement->runs = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlacementGather(const Pool *pool, const Placement *placement, const PetscScalar *const from[PARTS], PetscScalar *to)
{
  const PetscScalar *so_far = NULL;

  PetscFunctionBegin;
  if (pool->device == ESSLA_DEVICE_CUDA) {
    for (int part = 0; part < PARTS; part++) {
      if (!placement->selection[part]) continue;
      PetscCallESSLA(essla_matrix_multiply(placement->selection[part], ESSLA_NORMAL, from[part], so_far, to));
      so_far = to;
    }
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (const Run *run = placement->runs; run < placement->runs + placement->run_count; to += run++->length)
    memcpy(to, from[run->part] + run->start, run->length * sizeof *to);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the entries from the start of a host array to their places in it, which rise, and zeros the rest. */
void PlacementSpread(const Placement *placement, PetscInt size, PetscScalar *values)
{
  PetscInt entries = placement->entries;

  for (PetscInt k = placement->run_count - 1; k >= 0; k--) {
    const PetscInt start = placement->runs[k].start, length = (PetscInt)placement->runs[k].length;

    entries -= length;
    memset(values + start + length, 0, (size_t)(size - start - length) * sizeof *values);
    if (start != entries) memmove(values + start, values + entries, (size_t)length * sizeof *values);
    size = start;
  }
  if (size > 0) memset(values, 0, (size_t)size * sizeof *values);
}

PetscErrorCode PlacementAdd(const Pool *pool, const Placement *placement, const PetscScalar *from, PetscScalar *const to[PARTS])
{
  PetscFunctionBegin;
  if (pool->device == ESSLA_DEVICE_CUDA) {
    for (int part = 0; part < PARTS; part++)
      if (placement->selection[part])
        PetscCallESSLA(essla_matrix_multiply(placement->selection[part], ESSLA_TRANSPOSE, from, to[part], to[part]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (const Run *run = placement->runs; run < placement->runs + placement->run_count; from += run++->length) {
    PetscScalar *restrict place = to[run->part] + run->start;
    for (PetscInt k = 0; k < (PetscInt)run->length; k++) place[k] += from[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
