/* The precisions as the manual states them, in plain arithmetic, and checks of a matrix against them. */
#pragma once
#include "../core/samples.h"

typedef struct {
  EsslaPrecision precision;
  double         tolerance;
} Setting;

static inline Setting adaptive(double tolerance)
{
  return (Setting){ESSLA_PRECISION_ADAPTIVE, tolerance};
}

/* Values of one size are multiplied by 2^-k, for k up to `binades`. A symmetric sample stays so. */
void spread_values(Sample *sample, int binades);
void scale_values(Sample *sample, double factor);

void    apply_setting(const Subject *subject, Setting setting);
Subject make_rounded(const Sample *sample, Setting setting);
/* As if the matrix were far out of cache, so that a small one is split where a large one would be. */
void split_eagerly(bool eagerly);

/* Whether a product obeys the stated bound, equals the model's up to the order of summation, and has the model's counts. */
bool vectors_follow(const Subject *subject, Setting setting, EsslaOperation operation, Addend addend);
bool dense_follows(const Subject *subject, Setting setting, EsslaOperation operation, int columns, EsslaLayout layout);

void test_contracts(void);
