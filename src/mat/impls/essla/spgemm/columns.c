/* Numbering the global columns that a rank uses from zero, in their order. */
#include "spgemm.h"

/* Neighbouring rows repeat each other's columns. Remembering this many spares most of the sorting and searching. */
enum { RECENT_COLUMNS = 1024 };

static bool IsOwn(const Columns *columns, PetscInt global)
{
  return global >= columns->own_start && global < columns->own_end;
}

/* The columns from `own_start` up to `own_end` count as used. */
PetscErrorCode ColumnsCreate(Pool *pool, PetscInt own_start, PetscInt own_end, const PetscInt used[], PetscInt count, Columns *columns)
{
  const PetscInt own = own_end - own_start;
  PetscInt       recent[RECENT_COLUMNS], others = 0, lower = 0, *global;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, (size_t)count + (size_t)own, &global));
  *columns = (Columns){.global = global, .own_start = own_start, .own_end = own_end};
  memset(recent, -1, sizeof recent);
  for (PetscInt k = 0; k < count; k++) {
    PetscInt *seen = &recent[used[k] % RECENT_COLUMNS];

    if (!IsOwn(columns, used[k]) && *seen != used[k]) global[others++] = *seen = used[k];
  }
  PetscCall(PetscSortRemoveDupsInt(&others, global));
  while (lower < others && global[lower] < own_start) lower++;
  PetscCall(PetscArraymove(global + lower + own, global + lower, others - lower));
  for (PetscInt k = 0; k < own; k++) global[lower + k] = own_start + k;
  columns->count     = others + own;
  columns->first_own = lower;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two arrays may be one. */
PetscErrorCode ColumnsRenumber(const Columns *columns, const PetscInt global[], PetscInt count, PetscInt local[])
{
  PetscInt recent[RECENT_COLUMNS] = {0};

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    PetscInt *place = &recent[global[k] % RECENT_COLUMNS];

    if (IsOwn(columns, global[k])) local[k] = columns->first_own + (global[k] - columns->own_start);
    else {
      if (columns->global[*place] != global[k]) PetscCall(PetscFindInt(global[k], columns->count, columns->global, place));
      local[k] = *place;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a pattern with global columns, which it renumbers in place. */
PetscErrorCode LocalCreateCompact(Pool *pool, PetscLayout layout, Pattern *pattern, const PetscScalar *values, Columns *columns,
                                  Local *local)
{
  const PetscInt entries = PatternEntries(pattern);

  PetscFunctionBegin;
  PetscCall(ColumnsCreate(pool, layout->rstart, layout->rend, pattern->column, entries, columns));
  PetscCall(ColumnsRenumber(columns, pattern->column, entries, (PetscInt *)pattern->column));
  pattern->columns = columns->count;
  PetscCall(LocalCreate(pool, pattern, values, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}
