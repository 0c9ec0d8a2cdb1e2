/* A product and its operands on the device under test. */
#pragma once
#include "plain.h"

typedef struct {
  EsslaProductType type;
  Subject          a, b, c; /* b is a if they have one sample */
  EsslaProduct    *product;
} Trial;

Trial start_trial(EsslaProductType type, const Sample *a, const Sample *b, const Sample *c);
void  end_trial(Trial *trial);

int64_t product_count(const Trial *trial, EsslaProductCount which);
/* A host copy of the result, with `values` from the device in place of its own unless that is NULL. */
Sample fetch_result(const Trial *trial, const double *values);
/* Computes, and compares with a plain product of the samples as they are now. */
bool computes_right(const Trial *trial);
bool have_same_bits(const Sample *first, const Sample *second);
/* The number that follows `label` in the description, or -1. */
int64_t described_count(const Trial *trial, const char *label);
