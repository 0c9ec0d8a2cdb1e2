/* Options, setters and getters, and the policy that they steer. */
#include "tests.h"

static PetscErrorCode SettersAndGetters(PETSC_UNUSED const void *unused)
{
  EsslaPack   pack;
  EsslaIsa    isa;
  EsslaKernel kernel;
  PetscInt    threads;
  PetscInt64  tiles;
  Mat         A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_ALWAYS));
  PetscCall(MatESSLASetISA(A, ESSLA_ISA_BASELINE));
  PetscCall(MatESSLASetKernel(A, ESSLA_KERNEL_SLICED));
  PetscCall(MatESSLASetThreads(A, 3));
  PetscCall(MatESSLAGetPack(A, &pack));
  PetscCall(MatESSLAGetISA(A, &isa));
  PetscCall(MatESSLAGetKernel(A, &kernel));
  PetscCall(MatESSLAGetThreads(A, &threads));
  EXPECT(pack == ESSLA_PACK_ALWAYS && isa == ESSLA_ISA_BASELINE && kernel == ESSLA_KERNEL_SLICED && threads == 3, "a getter disagrees");
  PetscCall(CheckESSLA(A));
  PetscCall(MatESSLAGetTileCount(A, ESSLA_NORMAL, ESSLA_KERNEL_SLICED, &tiles));
  EXPECT((tiles > 0) == CAN_PACK, "the settings did not reach the kernels");
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectProductSettings(Mat A)
{
  EsslaReorder     reorder;
  EsslaAccumulator accumulator;
  EsslaFormat      format;
  PetscInt         products, rows, columns;
  PetscInt64       bytes;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetReorder(A, &reorder));
  PetscCall(MatESSLAGetExpectedProducts(A, &products));
  PetscCall(MatESSLAGetPanelRows(A, &rows));
  PetscCall(MatESSLAGetPassColumns(A, &columns));
  PetscCall(MatESSLAGetAccumulator(A, &accumulator));
  PetscCall(MatESSLAGetWorkspaceLimit(A, &bytes));
  EXPECT(reorder == ESSLA_REORDER_NEVER && products == 7 && rows == 64 && columns == 8, "a setting of dense products is wrong");
  PetscCall(MatESSLAGetProductFormat(A, &format));
  EXPECT(format == ESSLA_FORMAT_ELL && accumulator == ESSLA_ACCUMULATOR_HASH && bytes == 5000000000,
         "a setting of sparse products is wrong");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProductSettings(PETSC_UNUSED const void *unused)
{
  PetscOptions options;
  Mat          A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(MatESSLASetReorder(A, ESSLA_REORDER_NEVER));
  PetscCall(MatESSLASetExpectedProducts(A, 7));
  PetscCall(MatESSLASetPanelRows(A, 64));
  PetscCall(MatESSLASetPassColumns(A, 8));
  PetscCall(MatESSLASetAccumulator(A, ESSLA_ACCUMULATOR_HASH));
  PetscCall(MatESSLASetProductFormat(A, ESSLA_FORMAT_ELL));
  PetscCall(MatESSLASetWorkspaceLimit(A, 5000000000));
  PetscCall(ExpectFailed(MatESSLASetReorder(A, (EsslaReorder)9), "reorder"));
  PetscCall(ExpectFailed(MatESSLASetExpectedProducts(A, -1), "expected products"));
  PetscCall(ExpectFailed(MatESSLASetPanelRows(A, 48), "power of two"));
  PetscCall(ExpectFailed(MatESSLASetPassColumns(A, 3), "power of two"));
  PetscCall(ExpectFailed(MatESSLASetAccumulator(A, (EsslaAccumulator)9), "EsslaAccumulator"));
  PetscCall(ExpectFailed(MatESSLASetWorkspaceLimit(A, -1), "workspace limit"));
  PetscCall(ExpectProductSettings(A));

  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, "-mat_essla_reorder never -mat_essla_expected_products 7 -mat_essla_panel_rows 64 "
                                              "-mat_essla_pass_columns 8 -mat_essla_accumulator hash -mat_essla_workspace_limit 5e9 "
                                              "-mat_essla_product_format ell"));
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &B));
  PetscCall(PetscObjectSetOptions((PetscObject)B, options));
  PetscCall(MatSetFromOptions(B));
  PetscCall(ExpectProductSettings(B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProcessSettings(PETSC_UNUSED const void *unused)
{
  PetscErrorCode (*const setters[])(PetscBool)   = {PetscESSLASetTakeover, PetscESSLASetVerify, PetscESSLASetSummary};
  PetscErrorCode (*const getters[])(PetscBool *) = {PetscESSLAGetTakeover, PetscESSLAGetVerify, PetscESSLAGetSummary};
  PetscBool before, after;

  PetscFunctionBeginUser;
  for (int k = 0; k < LENGTH(setters); k++) {
    PetscCall(getters[k](&before));
    PetscCall(setters[k]((PetscBool)!before));
    PetscCall(getters[k](&after));
    PetscCall(setters[k](before));
    EXPECT(after != before, "setting %d did not change", k);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadArguments(PETSC_UNUSED const void *unused)
{
  PetscInt64 count;
  Mat        A, plain;

  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&band, -1, &A));
  PetscCall(ExpectFailed(MatESSLAPrepare(A, ESSLA_NORMAL), "not an ESSLA matrix"));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(Preallocate(A, &band));
  PetscCall(ExpectFailed(MatESSLAPrepare(A, ESSLA_NORMAL), "unassembled"));
  PetscCall(Fill(A, &band, NONSYMMETRIC));
  PetscCall(ExpectFailed(MatESSLASetThreads(A, -5), "-5 threads"));
  PetscCall(ExpectFailed(MatESSLASetPack(A, (EsslaPack)9), "pack"));
  PetscCall(ExpectFailed(MatESSLASetDevice(A, (EsslaDevice)9), "EsslaDevice"));
  PetscCall(ExpectFailed(MatESSLAGetPack(A, NULL), "NULL"));
  PetscCall(ExpectFailed(MatESSLAGetTileCount(A, ESSLA_NORMAL, ESSLA_KERNEL_AUTO, &count), "auto"));
  PetscCall(CheckESSLA(A));

  PetscCall(CreatePlain(MATAIJ, &band, NONSYMMETRIC, &plain));
  PetscCall(MatESSLASetPack(plain, ESSLA_PACK_ALWAYS));
  PetscCall(ExpectFailed(MatESSLAGetCount(plain, ESSLA_NORMAL, ESSLA_COUNT_LOADS, &count), "not an ESSLA matrix"));
  PetscCall(MatDestroy(&plain));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckKernelWithPrefix(const char prefix[], EsslaKernel expected)
{
  EsslaKernel kernel;
  PetscInt64  tiles;
  Mat         A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(MatSetOptionsPrefix(A, prefix));
  PetscCall(MatSetFromOptions(A));
  PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
  PetscCall(MatESSLAGetKernel(A, &kernel));
  PetscCall(MatESSLAGetTileCount(A, ESSLA_NORMAL, expected, &tiles));
  EXPECT(kernel == expected && (tiles > 0) == CAN_PACK, "the prefix %s gives kernel %d", prefix, (int)kernel);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prefixes(PETSC_UNUSED const void *unused)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-mat_essla_kernel sliced -mine_mat_essla_kernel balanced"));
  PetscErrorCode error = CheckKernelWithPrefix("mine_", ESSLA_KERNEL_BALANCED);
  if (!error) error = CheckKernelWithPrefix("other_", ESSLA_KERNEL_SLICED);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_essla_kernel"));
  PetscCall(PetscOptionsClearValue(NULL, "-mine_mat_essla_kernel"));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyOften(Mat A, int times, PetscInt64 *packed)
{
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  for (int k = 0; k < times; k++) PetscCall(MatMult(A, x, y));
  PetscCall(SumCount(A, ESSLA_NORMAL, ESSLA_COUNT_PACKED_PRODUCTS, packed));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The adapter must not report changes that did not happen, or nothing would ever stay packed. */
static PetscErrorCode PackingPolicy(PETSC_UNUSED const void *unused)
{
  const Shape large = {"large band", mode.device == ESSLA_DEVICE_CPU ? 30000 : 1000000, mode.device == ESSLA_DEVICE_CPU ? 30000 : 1000000,
                       band.pattern};
  PetscInt64  packed, later, loads, bytes;
  Mat         A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &large, NONSYMMETRIC, &A));
  PetscCall(MultiplyOften(A, 1, &packed));
  EXPECT(packed == 0, "one product caused packing");
  PetscCall(MultiplyOften(A, 150, &packed));
  PetscCall(SumCount(A, ESSLA_NORMAL, ESSLA_COUNT_LOADS, &loads));
  EXPECT(packed > 0 && loads <= (PetscInt64)2 * mode.ranks, "%d packed products took %d loads", (int)packed, (int)loads);
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_NEVER));
  PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
  PetscCall(MultiplyOften(A, 2, &later));
  PetscCall(SumCount(A, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES, &bytes));
  EXPECT(later == packed && bytes == 0, "the packed copy outlived ESSLA_PACK_NEVER");
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountFlops(Mat A, PetscLogDouble *flops)
{
  PetscLogDouble before;
  Vec            x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(PetscGetFlops(&before));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultAdd(A, x, y, y));
  PetscCall(MatMultTranspose(A, x, y));
  PetscCall(PetscGetFlops(flops));
  *flops -= before;
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FlopsAreLogged(PETSC_UNUSED const void *unused)
{
  PetscLogDouble flops[2];
  Mat            A[2];

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A[0]));
  PetscCall(CreatePlain(MATAIJ, &band, NONSYMMETRIC, &A[1]));
  for (int k = 0; k < 2; k++) PetscCall(CountFlops(A[k], &flops[k]));
  EXPECT(flops[0] == flops[1] && flops[0] > 0, "ESSLA logs %g flops and AIJ %g", flops[0], flops[1]);
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSettings(void)
{
  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, ESSLA_PACK_AUTO));
    RUN(SettersAndGetters);
    RUN(ProductSettings);
    RUN(BadArguments);
    RUN(Prefixes);
  }
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  RUN(ProcessSettings);
  if (CAN_PACK) RUN(PackingPolicy);
  RUN(FlopsAreLogged);
  PetscFunctionReturn(PETSC_SUCCESS);
}
