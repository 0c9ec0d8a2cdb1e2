#pragma once
#include "core/backend.h"

struct KrylovBackend {
  int unused;
};
