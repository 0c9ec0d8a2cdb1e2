/* Lets an adapter log and count what the core does inside a call. Not part of the public interface. */
#pragma once
#include <essla.h>
#include <stdbool.h>

typedef enum {
  ESSLA_STEP_ANALYSE,
  ESSLA_STEP_LOAD,
  ESSLA_STEP_APPLY_PACKED,
  ESSLA_STEP_APPLY_IN_PLACE,
  ESSLA_STEP_SPMM_PACKED,
  ESSLA_STEP_SPMM_IN_PLACE,
  ESSLA_STEP_CHOOSE /* the model's part of an analysis */
} EsslaStep;

/* Called on the calling thread before and after each step, after a failed one too. */
typedef void EsslaObserver(EsslaStep step, bool finished);

void essla_matrix_set_observer(EsslaMatrix *matrix, EsslaObserver *observer);
