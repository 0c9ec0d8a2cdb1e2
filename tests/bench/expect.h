#ifndef TESTS_BENCH_EXPECT_H
#define TESTS_BENCH_EXPECT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program unless the condition holds. */
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

static inline void expect(bool holds, const char *condition, const char *file, int line)
{
  if (holds) return;
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  exit(EXIT_FAILURE);
}

#endif
