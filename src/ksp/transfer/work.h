/* A rank has the rows [Ad Ao] of A. Aggregates stay within it, so the prolongator's rows [Pd Po] separate:

     Pd = (I - w D^-1 Ad) T        Po = -w D^-1 Ao Tg,  where Tg has the ghosts' rows of T

   The interior, Pd and Pd' Ad Pd, is nearly all the work, and never leaves the device. The seam is what the ranks' boundaries add to
   those two. It is made on the host, with the parts of the adapter's parallel products. One rank has no seam.

   transfer.c  the steps                              ranks.c     where the coarse rows go, and the steps on many ranks
   interior.c  the aggregates, T and Pd               boundary.c  the rows that the seam reads, and Po
   excerpt.c   between the device and the host        seam.c      the rest of P' A P
                                                      assembly.c  interior plus seam, as an operator's blocks */
#pragma once
#include "core/multigrid/backend.h"
#include "transfer.h"
#include "mat/impls/essla/spgemm/spgemm.h"

typedef struct {
  Aggregates    aggregates;
  double       *tentative, *coarse_modes;
  Csr           prolongator, coarse;
  EsslaMatrix  *a, *p;
  EsslaProduct *galerkin; /* which owns `coarse`, unless the backend has a step of its own for that */
} Interior;

/* A matrix on the host that follows one on the device. On the CPU it is that matrix. */
typedef struct {
  Pattern            pattern;
  PetscScalar       *values;
  const PetscScalar *original;
  EsslaProduct      *product; /* that makes the original, or NULL */
} Excerpt;

/* The rows on the rank's boundary, their neighbours either way, and the rows that other ranks have as ghosts. */
typedef struct {
  PetscInt     count, *row;
  PetscInt    *place; /* among these rows, or -1, for each of the rank's */
  EsslaMatrix *selection, *remote;
  Excerpt      ad, ao, pd, po;
  Columns      po_columns;
  double      *diagonal, *diagonal_on_device;
} Boundary;

/* A matrix on the host whose entries are picked from others. */
typedef struct {
  Pattern             pattern;
  PetscInt           *row_start, *column;
  const PetscScalar **origin;
  PetscScalar        *values;
} Collage;

typedef struct {
  Collage  asked, e, h;
  Shipment q, arrivals;
  Columns  columns;
  Term     term;
} Seam;

/* The blocks of an operator, as the sum of a matrix on the device and of pieces on the host. */
typedef struct {
  Csr           blocks[BLOCKS];
  PetscInt     *ghost_columns;
  Sum           sum;
  PetscScalar  *on_host[BLOCKS], *on_device[BLOCKS]; /* the pieces' sum */
  const Csr    *bulk;
  PetscScalar  *stacked; /* the bulk's values and then the pieces', if both have some in the first block */
  EsslaProduct *merge;
} Assembly;

struct TransferWork {
  Place          place;
  Pool           device, host;
  PetscInt       block, modes;
  PetscLayout    found, layout; /* of the coarse rows: by their aggregates' ranks, and after gathering */
  PetscBool      gathers, stalled;
  PetscBool      smooths; /* in the set-up under way, or the next */
  PetscLogDouble clock;

  Interior interior;
  Boundary boundary;
  Seam     seam;
  Excerpt  gathered_prolongator, gathered_coarse; /* the interior's, on a level that gathers */
  Shipment gathered_arrivals;
  Assembly prolongator, coarse;
};

/* interior.c */
PetscErrorCode InteriorAggregate(TransferWork *work, const Operator *fine, const double *diagonal, double threshold);
PetscErrorCode InteriorAnalyse(TransferWork *work, const Operator *fine, const double *diagonal, const double *fine_modes);
PetscErrorCode InteriorSmooth(TransferWork *work, const Operator *fine, const double *diagonal, double damping);
PetscErrorCode InteriorMultiply(TransferWork *work, const Operator *fine);
void           InteriorForgetTentative(TransferWork *work);
void           InteriorRelease(TransferWork *work);

/* excerpt.c. `pointer` is the address of any pointer. */
PetscErrorCode WorkWait(const TransferWork *work);
PetscErrorCode WorkCopy(const TransferWork *work, void *to, const void *from, size_t bytes);
PetscErrorCode WorkMirror(const TransferWork *work, Pool *side, const void *array, size_t bytes, void *pointer);
PetscErrorCode WorkBring(const TransferWork *work, Pool *side, const void *array, size_t bytes, void *pointer);
PetscErrorCode WorkFetchPattern(TransferWork *work, EsslaDevice from, const Csr *csr, Pattern *pattern);
PetscErrorCode WorkCreateSelection(TransferWork *work, const Pattern *pattern, EsslaMatrix **selection);
PetscErrorCode WorkAnalyse(Pool *side, EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaProduct **product, Csr *result);
PetscErrorCode ExcerptCreate(TransferWork *work, const Csr *original, EsslaProduct *product, Excerpt *excerpt);
PetscErrorCode ExcerptUpdate(const TransferWork *work, const Excerpt *excerpt);

/* boundary.c */
PetscErrorCode BoundaryCreate(TransferWork *work, Operator *fine, const PetscInt asked[], PetscInt asked_count);
PetscErrorCode BoundaryUpdate(TransferWork *work, const Operator *fine);
PetscErrorCode BoundarySmooth(TransferWork *work, const double *diagonal, double damping);

/* seam.c */
PetscErrorCode SeamCreate(TransferWork *work, Operator *fine);
PetscErrorCode SeamUpdateProlongator(const TransferWork *work);
PetscErrorCode SeamMultiply(const TransferWork *work);

/* ranks.c */
PetscErrorCode RanksChooseLayout(TransferWork *work, const Operator *fine, const Coarsening *rules);
PetscErrorCode RanksAnalyse(TransferWork *work, Operator *fine, double **coarse_modes);
PetscErrorCode RanksCompute(TransferWork *work, const Operator *fine, const double *diagonal, double damping);

/* assembly.c */
PetscErrorCode AssemblyBegin(TransferWork *work, PetscInt rows, int most_pieces, Assembly *assembly);
PetscErrorCode AssemblyEnd(TransferWork *work, const Csr *bulk, Assembly *assembly);
PetscErrorCode AssemblyUpdate(const TransferWork *work, const Assembly *assembly);
