/* The figures, their targets and their plot. A time is the median of its rounds. Its noise is how far the medians of the first and
   of the last half lie apart. */
#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 1024 };

static const char *const kind_names[KINDS]    = {"SpMV", "SpMM", "SpGEMM, reused", "SpGEMM, first"};
static const double      error_targets[KINDS] = {0.10, 0.10, 0.08, 0.08};

typedef struct {
  double sum, worst;
  int    count;
  char   worst_name[NAME_ROOM];
} Tally;

typedef struct {
  Tally  error, chosen_error, noise, regret, choosing;
  double predicted[MOST_POINTS], measured[MOST_POINTS];
} Score;

static Score scores[KINDS];

static void add(Tally *tally, double value, const char *name)
{
  tally->sum += value;
  if (tally->count++ > 0 && value <= tally->worst) return;
  tally->worst = value;
  (void)snprintf(tally->worst_name, sizeof tally->worst_name, "%s", name);
}

static int by_value(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double *samples, int count)
{
  double sorted[ROUNDS];
  qsort(memcpy(sorted, samples, (size_t)count * sizeof *sorted), (size_t)count, sizeof *sorted, by_value);
  return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

/* The mixture is one of the others again, unless it is the choice. */
bool is_worth_timing(const EsslaForecast *forecast, int candidate)
{
  return candidate == forecast->chosen || (forecast->candidates[candidate].applies && candidate < forecast->count - 1);
}

void record_times(Kind kind, const char *name, const EsslaForecast *forecast, const Timings *timings)
{
  Score *score = &scores[kind];
  printf("%-14s %-28s", kind_names[kind], name);
  for (int k = 0; k < forecast->count; k++) {
    if (!is_worth_timing(forecast, k)) continue;
    const EsslaCandidate *candidate = &forecast->candidates[k];
    const double         *rounds = timings->seconds[k], measured = median(rounds, ROUNDS);
    const double          predicted = candidate->seconds + (kind == SPGEMM_FIRST ? candidate->preparation_seconds : 0);
    printf(" | %s%s %.1f us %+.0f%%", candidate->name, k == forecast->chosen ? "*" : "", 1e6 * measured, 100 * (predicted / measured - 1));
    if (score->error.count < MOST_POINTS) {
      score->predicted[score->error.count] = predicted;
      score->measured[score->error.count]  = measured;
    }
    add(&score->error, fabs(predicted / measured - 1), name);
    add(&score->noise, fabs(median(rounds, ROUNDS / 2) - median(rounds + ROUNDS / 2, ROUNDS / 2)) / measured, name);
    if (k == forecast->chosen) add(&score->chosen_error, fabs(predicted / measured - 1), name);
  }
  printf("\n");
  (void)fflush(stdout);
}

void record_choice(Kind kind, const char *name, const EsslaForecast *forecast, const Timings *timings, const Timings *firsts)
{
  double best = INFINITY, chosen = NAN;
  for (int k = 0; k < forecast->count; k++) {
    if (!is_worth_timing(forecast, k)) continue;
    const double seconds = median(timings->seconds[k], ROUNDS) + (firsts ? median(firsts->seconds[k], ROUNDS) : 0);
    best                 = fmin(best, seconds);
    if (k == forecast->chosen) chosen = seconds;
  }
  add(&scores[kind].regret, chosen / best - 1, name);
}

void record_choosing(Kind kind, const char *name, double choosing, double analysis)
{
  add(&scores[kind].choosing, choosing / analysis, name);
}

/* A goal of 0 is none. */
static void print_tally(Kind kind, const char *what, const Tally *tally, double mean_goal, double worst_goal)
{
  if (tally->count == 0) return;
  const double mean = tally->sum / tally->count;
  printf("%-15s %-26s mean %5.1f%%, worst %6.1f%% (%s), of %d", kind_names[kind], what, 100 * mean, 100 * tally->worst, tally->worst_name,
         tally->count);
  if (mean_goal > 0) printf("; mean under %.0f%%: %s", 100 * mean_goal, mean < mean_goal ? "met" : "MISSED");
  if (worst_goal > 0) printf("; worst under %.0f%%: %s", 100 * worst_goal, tally->worst < worst_goal ? "met" : "MISSED");
  printf("\n");
}

void print_scores(void)
{
  for (Kind kind = 0; kind < KINDS; kind++) {
    print_tally(kind, "error, every candidate", &scores[kind].error, error_targets[kind], 0);
    print_tally(kind, "error, the chosen one", &scores[kind].chosen_error, 0, 0);
    print_tally(kind, "timing noise", &scores[kind].noise, 0, 0);
    print_tally(kind, "chosen over the best", &scores[kind].regret, 0.03, 0.2);
    print_tally(kind, "choosing over analysis", &scores[kind].choosing, 0.1, 0);
  }
}

enum { DECADES = 6, DECADE = 70, LEFT = 70, BOTTOM = 20 + DECADES * DECADE }; /* from a microsecond on */

static double pixels(double seconds)
{
  return DECADE * fmin(fmax(log10(seconds) + 6, 0), DECADES);
}

void write_plot(const char *path)
{
  static const char *const inks[KINDS]        = {"#0072b2", "#e69f00", "#009e73", "#cc79a7"};
  static const char *const ticks[DECADES + 1] = {"1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"};
  const int                side               = DECADES * DECADE;
  FILE                    *file               = fopen(path, "w");
  if (!file) give_up("cannot write the plot");
  (void)fprintf(file,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">\n"
                "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                LEFT + side + 30, BOTTOM + 50);
  for (int d = 0; d <= DECADES; d++)
    (void)fprintf(file,
                  "<path stroke=\"#ddd\" d=\"M%d %dv-%dM%d %dh%d\"/><text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>"
                  "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
                  LEFT + d * DECADE, BOTTOM, side, LEFT, BOTTOM - d * DECADE, side, LEFT + d * DECADE, BOTTOM + 18, ticks[d], LEFT - 6,
                  BOTTOM + 4 - d * DECADE, ticks[d]);
  (void)fprintf(file,
                "<path stroke=\"#555\" d=\"M%d %dl%d -%d\"/><text x=\"%d\" y=\"%d\" text-anchor=\"middle\">measured</text>\n"
                "<text transform=\"translate(14 %d) rotate(-90)\" text-anchor=\"middle\">predicted</text>\n",
                LEFT, BOTTOM, side, side, LEFT + side / 2, BOTTOM + 40, BOTTOM - side / 2);
  for (Kind kind = 0; kind < KINDS; kind++) {
    const Score *score = &scores[kind];
    if (score->error.count == 0) continue;
    (void)fprintf(file,
                  "<text x=\"%d\" y=\"%d\" fill=\"%s\">%s</text>\n<path stroke=\"%s\" stroke-opacity=\".6\" stroke-width=\"4\" "
                  "stroke-linecap=\"round\" d=\"",
                  LEFT + 10, 40 + 18 * kind, inks[kind], kind_names[kind], inks[kind]);
    for (int k = 0; k < score->error.count && k < MOST_POINTS; k++)
      (void)fprintf(file, "M%.1f %.1fh.1", LEFT + pixels(score->measured[k]), BOTTOM - pixels(score->predicted[k]));
    (void)fprintf(file, "\"/>\n");
  }
  if (fputs("</svg>\n", file) == EOF || fclose(file)) give_up("cannot write the plot");
}
