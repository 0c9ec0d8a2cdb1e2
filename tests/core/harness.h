/* What the core's tests share. They run on the device that their first argument names. */
#pragma once
#include <essla.h>
#include <stdbool.h>

/* On the host. */
typedef struct {
  int32_t  rows, columns;
  int32_t *row_start, *column;
  double  *value;
} Sample;

/* A sample's arrays on the device under test, and the matrix over them. */
typedef struct {
  const Sample   *sample;
  int32_t        *row_start, *column;
  double         *value;
  EsslaMatrix    *matrix;
  EsslaScalarType scalar; /* that `value` really holds */
} Subject;

typedef enum { Z_NONE, Z_SEPARATE, Z_IS_Y } Addend;

extern EsslaDevice device;

/* Exits, saying that the tests were skipped, if the device is absent. */
void start_tests(int argc, char **argv);
int  finish_tests(void);
void skip(const char *what);

/* Counts one test, and prints its name if it failed. */
__attribute__((format(printf, 2, 3))) bool expect(bool passed, const char *format, ...);

/* Whether a call failed in this way, with `cause` in its message. */
bool refused(EsslaStatus status, EsslaStatus wanted, const char *cause);

/* For set-up that has to work. */
void  must(EsslaStatus status);
void *zeroed(size_t count, size_t size);

void *to_device(const void *host, size_t bytes);
void  copy_bytes(void *to, const void *from, size_t bytes);
void  release(void *memory);

Subject make_subject(const Sample *sample);
Subject make_typed_subject(const Sample *sample, EsslaScalarType scalar);
void    free_subject(Subject *subject);
/* The CPU's instruction sets in turn. A GPU makes one round. */
bool next_isa(const Subject *subject, EsslaIsa *isa);
/* Copies the sample's values to the device, without telling the matrix. */
void    write_values(const Subject *subject);
int64_t count_of(const Subject *subject, EsslaOperation operation, EsslaCount which);
bool    description_has(const Subject *subject, const char *text);

/* y = op(A) x + z, with all vectors on the host. The device's y starts as NaN unless it is z. */
EsslaStatus multiply(const Subject *subject, EsslaOperation operation, Addend addend, const double *x, const double *z, double *y);
/* Multiplies by random vectors, and compares with a plain product. `infinite` puts an infinity in x. */
bool product_is_right(const Subject *subject, EsslaOperation operation, Addend addend, bool infinite);

/* From 0 up to 1, in a sequence that is the same on every run. */
double uniform(void);

static inline int32_t entries_of(const Sample *sample)
{
  return sample->row_start[sample->rows];
}
