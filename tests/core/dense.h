/* Dense operands for the tests, and plain products to compare with. */
#pragma once
#include "harness.h"

typedef struct {
  EsslaLayout layout;
  int         gap;    /* scalars between two rows, or two columns, that are not the operand's */
  int         offset; /* scalars before the first, which spoil its alignment */
} Placement;

/* The same scalars on the host and on the device under test. All that are not the operand's are NaN. */
typedef struct {
  EsslaScalarType scalar;
  EsslaDense      dense;
  size_t          offset, count;
  void           *host, *memory;
} Operand;

typedef struct {
  EsslaOperation operation;
  int            columns;
  Placement      x, y;
  EsslaUpdate    update;
  bool           infinite; /* puts infinities in X */
} Trial;

/* Random, or else all NaN. */
Operand make_operand(EsslaScalarType scalar, int64_t rows, int64_t columns, Placement placement, bool random);
void    free_operand(Operand *operand);
/* Whether the device still holds what the host does, bit for bit. */
bool is_untouched(const Operand *operand);

/* Both also check that nothing outside the output was written. A sampled product has the trial's y on the left. */
bool spmm_is_right(const Subject *subject, Trial trial);
bool sddmm_is_right(const Subject *subject, Trial trial);
