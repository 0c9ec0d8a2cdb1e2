/* A virtual machine's core runs at half its speed for seconds on end, while another guest has the core's other thread. The model is
   of a core that is not shared, so a sample counts only if a fixed loop ran at full speed before and after it. */
#include "model.h"

#include <math.h>

static const double SHARED = 1.25, FIRST_WATCH_SECONDS = 5;

/* Counts, so that ranks that wait together give up together. The looks take about half a minute. */
enum { MOST_LOOKS = 300000, MOST_SAMPLES = 8 };

static double fastest = INFINITY;

/* Many independent loads and additions, which a shared core runs more slowly. */
static double time_yardstick(void)
{
  static volatile int numbers[1024];
  double              least = INFINITY;
  for (int sample = 0; sample < 4; sample++) {
    const double start = seconds_now();
    for (int turn = 0; turn < 32; turn++)
      for (int k = 0; k < 1024; k += 2) numbers[k] += numbers[k + 1];
    least = fmin(least, seconds_now() - start);
  }
  fastest = fmin(fastest, least);
  return least;
}

bool core_is_quiet(void)
{
  if (isinf(fastest))
    for (const double start = seconds_now(); seconds_now() < start + FIRST_WATCH_SECONDS;) time_yardstick();
  return time_yardstick() < SHARED * fastest;
}

/* If the latest does not, it waits until the next may be taken. With `is_quiet` NULL, the first stands. */
bool sample_stands(int samples_taken, bool (*is_quiet)(void))
{
  if (!is_quiet) return samples_taken > 0;
  if (samples_taken > 0 && (is_quiet() || samples_taken >= MOST_SAMPLES)) return true;
  for (int look = 0; look < MOST_LOOKS && !is_quiet();) look++;
  return false;
}
