#include "tests.h"

const char help[] = "Tests MATESSLA.\n"
                    "  -device cpu|cuda   where the products run\n"
                    "  -suites a,b        some of products, changes, raw, types, derived, settings, solvers, gpu, dense, reuse,\n"
                    "                     sddmm, spgemm, variants, lu, precision, spamm\n"
                    "  -matrices FOLDER   also multiply with the Matrix Market files there\n"
                    "  -verbose           name each test before it runs\n";

static PetscErrorCode TestFolder(void)
{
  char folder[PETSC_MAX_PATH_LEN] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-matrices", folder, sizeof folder, NULL));
  if (*folder) PetscCall(TestRealMatrices(folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The one without a name always runs. */
const Suite suites[] = {{"products", TestProducts},
                        {"changes", TestChanges},
                        {"raw", TestRawWrites},
                        {"types", TestTypes},
                        {"derived", TestDerived},
                        {"settings", TestSettings},
                        {"solvers", TestSolvers},
                        {"gpu", TestGPU},
                        {"dense", TestDenseProducts},
                        {"reuse", TestDenseReuse},
                        {"spgemm", TestSparseProducts},
                        {"sddmm", TestSampledProducts},
                        {"variants", TestVariants},
#if !defined(PETSC_USE_COMPLEX)
                        {"lu", TestLU},
                        {"precision", TestPrecision},
                        {"spamm", TestSpAMM},
#endif
                        {"", TestFolder},
                        {NULL, NULL}};
