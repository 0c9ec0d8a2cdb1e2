#pragma once
#include "core/backend.h"

struct PrecisionBackend {
  int unused;
};
