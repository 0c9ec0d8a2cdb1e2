/* Long and hostile runs, on the helpers of tests/mat. */
#pragma once
#include "../mat/dense.h"
#include <petscksp.h>

/* Something that a program does with a matrix. It leaves what it makes in `Made`, after a failure too. */
typedef struct {
  Mat X, Y, S, C; /* two dense operands, a duplicate, and a new product */
  Vec x, y;
  KSP ksp;
} Made;

typedef struct {
  const char *name;
  const char *options;
  PetscErrorCode (*act)(Mat A, Made *made);
  PetscReal tolerance; /* of its result, when a slower path gives it */
  enum { ANYWHERE, IF_REAL, WITH_SUPERLU } where;
} Activity;

/* activities.c */
extern const Activity activities[];
extern const int      activity_count;

PetscErrorCode BeginActivity(const Activity *activity);
PetscErrorCode EndActivity(void);
PetscBool      CanDo(const Activity *activity);
PetscErrorCode MakeOperands(Mat A, Made *made);
PetscErrorCode DestroyMade(Made *made);
/* A norm of all that it made, and a hash of this rank's bits. */
PetscErrorCode Summarise(const Made *made, PetscReal *size, uint64_t *bits);

PetscErrorCode TestAllocations(void);
PetscErrorCode TestCopies(void);
PetscErrorCode TestRepeats(void);
PetscErrorCode TestWalk(void);
