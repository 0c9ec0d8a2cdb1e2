/* The matrices in the folder that ESSLA_MATRICES names. */
#pragma once
#include "harness.h"

void for_each_real_matrix(void (*test)(const char *path, const Sample *sample));
