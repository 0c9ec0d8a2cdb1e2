/* Preloaded under racecheck, whose threads look for a kernel's end every 5 ms. Most kernels in the tests take a tenth of that. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdint.h>
#include <time.h>

enum { SECOND = 1000000000, RACECHECK_WAIT = 5000000, SHORT_WAIT = 100000 };

static __typeof__(&sem_timedwait) wait_until;

__attribute__((constructor)) static void find_original(void)
{
  wait_until = dlsym(RTLD_NEXT, "sem_timedwait");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
__attribute__((visibility("default"))) int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const double  wait = (double)(deadline->tv_sec - now.tv_sec) * SECOND + (double)(deadline->tv_nsec - now.tv_nsec);
  const int64_t soon = now.tv_nsec + SHORT_WAIT;
  if (wait < SHORT_WAIT || wait > RACECHECK_WAIT) return wait_until(semaphore, deadline);
  return wait_until(semaphore, &(struct timespec){now.tv_sec + soon / SECOND, soon % SECOND});
}
