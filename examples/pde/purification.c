static const char help[] = "Finds the density matrix of a Hamiltonian by SP2 purification, with approximate products that stay in tiles.\n\
It checks the result against the projector from LAPACK's eigenvectors.\n\
  -f FILE       a symmetric Hamiltonian in an orthogonal basis; without it, a chain with alternating bonds\n\
  -n N          the chain's sites\n\
  -occupied N   the occupied orbitals; half of all by default\n\
  -tolerance T  the error allowed to each step\n\
  -device cpu|cuda\n\n";

#include "tool/load.h"
#include <petscblaslapack.h>
#include <petscessla.h>
#include <stdbool.h>

#define CallESSLA(call) PetscCheck((call) == ESSLA_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", essla_last_error())

enum { MOST_STEPS = 100 };

/* LAPACK's fast symmetric eigensolver, which PETSc does not declare. */
#define LAPACKsyevd PETSCBLAS(syevd, SYEVD)
void LAPACKsyevd(const char *, const char *, PetscBLASInt *, double *, PetscBLASInt *, double *, double *, PetscBLASInt *, PetscBLASInt *,
                 PetscBLASInt *, PetscBLASInt *, size_t, size_t);

static PetscErrorCode CreateChain(PetscInt n, Mat *H)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 3, NULL, H));
  for (PetscInt site = 0; site < n; site++) {
    const PetscScalar hopping = site % 2 ? -0.6 : -1.4;

    PetscCall(MatSetValue(*H, site, site, 0.2 * PetscSinReal(site), INSERT_VALUES));
    if (site + 1 == n) break;
    PetscCall(MatSetValue(*H, site, site + 1, hopping, INSERT_VALUES));
    PetscCall(MatSetValue(*H, site + 1, site, hopping, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*H, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*H, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* The spectrum, reversed and squeezed into [0, 1]. */
static PetscErrorCode Start(Mat H, EsslaTiled *X)
{
  const PetscInt    *row_start, *column;
  const PetscScalar *values;
  PetscInt           n;
  PetscReal          radius;
  PetscBool          done;
  Mat                scaled;
  int32_t           *starts, *columns; /* the core has 32-bit indices, whatever PETSc has */

  PetscFunctionBeginUser;
  PetscCall(MatNorm(H, NORM_INFINITY, &radius));
  PetscCall(MatDuplicate(H, MAT_COPY_VALUES, &scaled));
  PetscCall(MatSetOption(scaled, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatScale(scaled, -0.5 / radius));
  PetscCall(MatShift(scaled, 0.5));
  PetscCall(MatGetRowIJ(scaled, 0, PETSC_FALSE, PETSC_FALSE, &n, &row_start, &column, &done));
  PetscCall(MatSeqAIJGetArrayRead(scaled, &values));
  PetscCall(PetscMalloc2(n + 1, &starts, row_start[n], &columns));
  for (PetscInt row = 0; row <= n; row++) starts[row] = (int32_t)row_start[row];
  for (PetscInt k = 0; k < row_start[n]; k++) columns[k] = (int32_t)column[k];
  CallESSLA(essla_tiled_set_csr(X, n, n, starts, columns, values));
  PetscCall(PetscFree2(starts, columns));
  PetscCall(MatSeqAIJRestoreArrayRead(scaled, &values));
  PetscCall(MatRestoreRowIJ(scaled, 0, PETSC_FALSE, PETSC_FALSE, &n, &row_start, &column, &done));
  PetscCall(MatDestroy(&scaled));
  PetscFunctionReturn(0);
}

/* X becomes X^2 or 2 X - X^2, whichever brings its trace nearer. Once the eigenvalues have parted, two steps shrink the trace of
   X - X^2 until the products' errors stop them. */
static PetscErrorCode Purify(EsslaTiled *X, EsslaTiled *square, PetscInt occupied, PetscReal tolerance)
{
  double           trace, square_trace, defect[MOST_STEPS], skipped = 0;
  EsslaSpammReport report;
  EsslaTiledFacts  facts;

  PetscFunctionBeginUser;
  for (int step = 0; step < MOST_STEPS; step++) {
    CallESSLA(essla_tiled_multiply(X, X, ESSLA_GOAL_ERROR, tolerance, square, &report));
    CallESSLA(essla_tiled_get_trace(X, &trace));
    CallESSLA(essla_tiled_get_trace(square, &square_trace));
    CallESSLA(essla_tiled_get_facts(square, &facts));
    skipped += report.skipped;
    defect[step] = PetscAbsReal(trace - square_trace);
    if (defect[step] < tolerance || (step >= 2 && defect[step] < 0.01 && defect[step] >= defect[step - 2])) {
      PetscCall(PetscPrintf(PETSC_COMM_SELF, "%d products skipped %.1f%% of their work, and the last has %.1f MB of tiles\n", step + 1,
                            100 * skipped / (step + 1), 1e-6 * (double)facts.bytes));
      PetscFunctionReturn(0);
    }
    const bool shrinks = PetscAbsReal(square_trace - occupied) < PetscAbsReal(2 * trace - square_trace - occupied);
    CallESSLA(essla_tiled_add(shrinks ? 0 : 2, X, shrinks ? 1 : -1, square, X));
    CallESSLA(essla_tiled_truncate(X, tolerance / PetscSqrtReal((PetscReal)facts.tiles), NULL));
  }
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "Purification needs a gap above the occupied orbitals, and found none");
}

/* The sum of v v' over the occupied eigenvectors. */
static PetscErrorCode Diagonalise(Mat H, PetscBLASInt n, PetscBLASInt occupied, PetscScalar *projector)
{
  const PetscScalar one = 1, zero   = 0;
  PetscBLASInt      reals, integers = 3 + 5 * n, *integer_work, info;
  PetscScalar      *vectors, *energies, *work;
  Mat               dense;

  PetscFunctionBeginUser;
  PetscCheck(n < 32000, PETSC_COMM_SELF, PETSC_ERR_SUP, "LAPACK cannot check so large a Hamiltonian");
  reals = 1 + 6 * n + 2 * n * n;
  PetscCall(PetscMalloc3(n, &energies, reals, &work, integers, &integer_work));
  PetscCall(MatConvert(H, MATSEQDENSE, MAT_INITIAL_MATRIX, &dense));
  PetscCall(MatDenseGetArray(dense, &vectors));
  LAPACKsyevd("V", "L", &n, vectors, &n, energies, work, &reals, integer_work, &integers, &info, 1, 1);
  PetscCheck(info == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK found no eigenvectors");
  BLASgemm_("N", "T", &n, &n, &occupied, &one, vectors, &n, vectors, &n, &zero, projector, &n);
  PetscCall(MatDenseRestoreArray(dense, &vectors));
  PetscCall(MatDestroy(&dense));
  PetscCall(PetscFree3(energies, work, integer_work));
  PetscFunctionReturn(0);
}

/* Overwrites the projector. */
static PetscErrorCode Compare(const EsslaTiled *X, PetscInt n, PetscScalar *projector, PetscReal *distance)
{
  int32_t     *row_start, *column;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n + 1, &row_start));
  CallESSLA(essla_tiled_get_csr(X, row_start, NULL, NULL));
  PetscCall(PetscMalloc2(row_start[n], &column, row_start[n], &values));
  CallESSLA(essla_tiled_get_csr(X, row_start, column, values));
  for (PetscInt row = 0; row < n; row++)
    for (PetscInt k = row_start[row]; k < row_start[row + 1]; k++) projector[row * n + column[k]] -= values[k];
  *distance = 0;
  for (PetscInt k = 0; k < n * n; k++) *distance += projector[k] * projector[k];
  *distance = PetscSqrtReal(*distance);
  PetscCall(PetscFree2(column, values));
  PetscCall(PetscFree(row_start));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  char           file[PETSC_MAX_PATH_LEN] = "";
  PetscInt       n = 2000, device = ESSLA_DEVICE_CPU, occupied;
  PetscReal      tolerance = 1e-6, distance = 0;
  PetscLogDouble times[3];
  PetscScalar   *projector;
  PetscBool      symmetric;
  EsslaSpamm    *spamm;
  EsslaTiled    *X, *square;
  Mat            H;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-f", file, sizeof file, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n > 1, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n must be at least 2");
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-tolerance", &tolerance, NULL));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-device", (const char *[]){"cpu", "cuda"}, 2, &device, NULL));
  PetscCall(*file ? ToolLoadMatrix(PETSC_COMM_SELF, file, MATSEQAIJ, &H) : CreateChain(n, &H));
  PetscCall(MatGetSize(H, &n, NULL));
  PetscCall(MatIsSymmetric(H, 1e-10, &symmetric));
  PetscCheck(symmetric, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "A Hamiltonian must be symmetric");
  occupied = n / 2;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-occupied", &occupied, NULL));
  PetscCheck(occupied > 0 && occupied < n, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "Some orbitals must be occupied, and some not");
  PetscCall(PetscMalloc1((size_t)n * (size_t)n, &projector));
  CallESSLA(essla_spamm_create((EsslaDevice)device, ESSLA_SCALAR_FLOAT64, &spamm));
  CallESSLA(essla_tiled_create(spamm, &X));
  CallESSLA(essla_tiled_create(spamm, &square));

  PetscCall(PetscTime(&times[0]));
  PetscCall(Start(H, X));
  PetscCall(Purify(X, square, occupied, tolerance));
  PetscCall(PetscTime(&times[1]));
  PetscCall(Diagonalise(H, n, occupied, projector));
  PetscCall(PetscTime(&times[2]));
  PetscCall(Compare(X, n, projector, &distance));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "purification %.3f s, LAPACK %.3f s; the two differ by %.2g\n", times[1] - times[0],
                        times[2] - times[1], (double)distance));
  /* Each step's error grows at most by the spectrum's width over the gap. */
  PetscCheck(distance < 1000 * tolerance + 1e-9, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The density matrix is wrong");

  essla_tiled_destroy(X);
  essla_tiled_destroy(square);
  essla_spamm_destroy(spamm);
  PetscCall(PetscFree(projector));
  PetscCall(MatDestroy(&H));
  PetscCall(PetscFinalize());
  return 0;
}
