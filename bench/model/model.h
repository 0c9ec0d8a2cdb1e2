/* Holds the performance model's predictions against measurements, on matrices that calibration never sees. */
#ifndef BENCH_MODEL_H
  #define BENCH_MODEL_H

  #include "../families.h"
  #include "device.h"

  #include <essla_model.h>

typedef enum { SPMV, SPMM, SPGEMM_REUSED, SPGEMM_FIRST, KINDS } Kind;

enum { ROUNDS = 6, NAME_ROOM = 64 };

/* Of each candidate of one forecast, round by round. Zeros for one that was not run. */
typedef struct {
  double seconds[ESSLA_MOST_CANDIDATES][ROUNDS];
} Timings;

/* corpus.c. The families at about so many nonzeros, and the folder's matrices, both as they are and repeated to that size.
   For a square, the size is in multiplications, and only square matrices are visited. */
typedef void Visitor(const char *name, const Csr *matrix);
void         visit_corpus(const char *folder, int64_t size, bool for_square, Visitor *visit);

/* A sparse product's forecast lists the four formats, CSR with each of the three accumulators, and the mixture. */
static inline EsslaFormat format_of_candidate(int candidate)
{
  return candidate < 4 ? ESSLA_FORMAT_CSR + candidate : candidate < 7 ? ESSLA_FORMAT_CSR : ESSLA_FORMAT_AUTO;
}

static inline EsslaAccumulator accumulator_of_candidate(int candidate)
{
  return candidate >= 4 && candidate < 7 ? ESSLA_ACCUMULATOR_MERGE + candidate - 4 : ESSLA_ACCUMULATOR_AUTO;
}

/* score.c. Each record prints a line. A choice is judged by one product, or for a sparse one by a first and a reused one together. */
bool is_worth_timing(const EsslaForecast *forecast, int candidate);
void record_times(Kind kind, const char *name, const EsslaForecast *forecast, const Timings *timings);
void record_choice(Kind kind, const char *name, const EsslaForecast *forecast, const Timings *timings, const Timings *firsts);
void record_choosing(Kind kind, const char *name, double choosing, double analysis);
void print_scores(void);
void write_plot(const char *path);

/* projection.c */
void print_projection(void);

#endif

/* quiet.c */
bool core_is_quiet(void);
bool sample_stands(int samples_taken, bool (*is_quiet)(void));
