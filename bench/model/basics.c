#include "device.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

void give_up(const char *cause)
{
  (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, cause);
  exit(EXIT_FAILURE);
}

double seconds_now(void)
{
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void must(EsslaStatus status)
{
  if (status != ESSLA_OK) give_up(essla_last_error());
}

void *checked(void *allocated)
{
  if (!allocated) give_up("out of memory");
  return allocated;
}
