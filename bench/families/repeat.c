/* A small matrix repeated down the diagonal, to time its pattern out of cache. */
#include "generators.h"
#include "random.h"

typedef struct {
  const Csr *block;
  uint64_t   seed;
} Repetition;

static int32_t row_length(const void *context, int32_t row)
{
  const Csr *block = ((const Repetition *)context)->block;

  return block->row_start[row % block->rows + 1] - block->row_start[row % block->rows];
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Repetition *repetition = context;
  const Csr        *block      = repetition->block;
  const int32_t     copy = row / block->rows, start = block->row_start[row % block->rows], length = row_length(context, row);
  const double      factor = random_weight(repetition->seed, copy, copy);

  for (int32_t k = 0; k < length; k++) {
    columns[k] = copy * block->columns + block->column_index[start + k];
    values[k]  = factor * block->values[start + k];
  }
  return length;
}

const char *family_repeat(const Csr *block, const FamilyRequest *request, Csr *matrix)
{
  *matrix = (Csr){0};
  if (csr_nonzeros(block) == 0) return "a matrix with no entries cannot be repeated to a size";
  if (request->nonzeros > INT32_MAX) return TOO_LARGE;

  const int64_t    copies     = request->nonzeros > 0 ? (request->nonzeros - 1) / csr_nonzeros(block) + 1 : 1;
  const Repetition repetition = {block, request->seed};

  return csr_build(&(RowSource){copies * block->rows, copies * block->columns, &repetition, row_length, write_row}, matrix);
}
