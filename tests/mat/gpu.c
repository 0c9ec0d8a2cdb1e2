/* What only a matrix on the GPU can do. */
#include "tests.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice.h>
  #include <petscksp.h>

  #if PETSC_VERSION_LT(3, 21, 0)
    #define OWN_STREAM PETSC_STREAM_GLOBAL_NONBLOCKING
  #else
    #define OWN_STREAM PETSC_STREAM_NONBLOCKING
  #endif

static PetscErrorCode CheckOn(Mat A, EsslaDevice device)
{
  PetscFunctionBeginUser;
  mode.device                = device;
  const PetscErrorCode error = CheckESSLA(A);
  mode.device                = ESSLA_DEVICE_CUDA;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MovesBetweenDevices(PETSC_UNUSED const void *unused)
{
  Mat A, plain;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(MATESSLA, &band, NONSYMMETRIC, &A));
  PetscCall(CreatePlain(MATAIJ, &band, NONSYMMETRIC, &plain));
  PetscCall(CheckOn(A, ESSLA_DEVICE_CPU));
  PetscCall(MatESSLASetDevice(A, ESSLA_DEVICE_CUDA));
  PetscCall(CheckOn(A, ESSLA_DEVICE_CUDA));
  PetscCall(MatScale(A, 2));
  PetscCall(MatScale(plain, 2));
  PetscCall(MatESSLASetDevice(A, ESSLA_DEVICE_CPU));
  PetscCall(CheckType(A, "aijessla"));
  PetscCall(CheckOn(A, ESSLA_DEVICE_CPU));
  PetscCall(CheckSameEntries(A, plain));
  PetscCall(MatConvert(A, MATESSLACUDA, MAT_INPLACE_MATRIX, &A));
  PetscCall(SetOneEntry(A, 7, 555, 9));
  PetscCall(CheckOn(A, ESSLA_DEVICE_CUDA));
  PetscCall(MatDestroy(&plain));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeviceFromOptions(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-gpu_mat_type essla -gpu_mat_essla_device cuda"));
  PetscCall(CreateUntyped(&band, -1, &A));
  PetscCall(MatSetOptionsPrefix(A, "gpu_"));
  PetscCall(MatSetFromOptions(A));
  PetscCall(Preallocate(A, &band));
  PetscCall(Fill(A, &band, NONSYMMETRIC));
  PetscCall(MatSetFromOptions(A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatESSLASetDevice(A, ESSLA_DEVICE_CPU));
  PetscCall(MatSetFromOptions(A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CUSPARSEStaysPlain(PETSC_UNUSED const void *unused)
{
  EsslaDevice device;
  Mat         A, peer, copy;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(MATESSLACUDA, &band, NONSYMMETRIC, &A));
  PetscCall(CreateFilled(MATAIJCUSPARSE, &band, NONSYMMETRIC, &peer));
  PetscCall(ExpectFailed(MatESSLAGetDevice(peer, &device), "not an ESSLA matrix"));
  PetscCall(MatConvert(peer, MATESSLA, MAT_INITIAL_MATRIX, &copy));
  PetscCall(CheckESSLA(copy));
  PetscCall(ExpectFailed(MatESSLAGetDevice(peer, &device), "not an ESSLA matrix"));
  PetscCall(MatDestroy(&copy));
  PetscCall(MatDestroy(&peer));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProductsWithHostMatrix(PETSC_UNUSED const void *unused)
{
  Mat A, host, got[3], wanted[3];

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(MATESSLACUDA, &band, NONSYMMETRIC, &A));
  PetscCall(CreatePlain(MATAIJ, &band, NONSYMMETRIC, &host));
  for (int mixed = 0; mixed < 2; mixed++) {
    Mat twin = mixed ? A : host, *results = mixed ? got : wanted;
    PetscCall(MatMatMult(twin, host, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &results[0]));
    PetscCall(MatMatMult(host, twin, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &results[1]));
    PetscCall(MatPtAP(twin, host, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &results[2]));
  }
  for (int k = 0; k < 3; k++) {
    PetscBool same;
    PetscCall(MatMultEqual(got[k], wanted[k], 2, &same));
    EXPECT(same, "product %d differs from AIJ's", k);
    PetscCall(MatDestroy(&got[k]));
    PetscCall(MatDestroy(&wanted[k]));
  }
  PetscCall(MatDestroy(&host));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BoundToCPU(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatScale(A, 2));
  PetscCall(MatBindToCPU(A, PETSC_TRUE));
  PetscCall(CheckESSLA(A));
  PetscCall(SetOneEntry(A, 100, 101, 7));
  PetscCall(CheckESSLA(A));
  PetscCall(MatBindToCPU(A, PETSC_FALSE));
  PetscCall(SetOneEntry(A, 100, 101, 9));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HostVectors(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &(Shape){"wide", 300, 700, scattered.pattern}, NONSYMMETRIC, &A));
  PetscCall(CheckProductsWith(A, VECSTANDARD));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Bytes that PETSc's log says crossed, in a solve that follows a first one. */
static PetscErrorCode MeasureTransfers(MatType type, PetscLogDouble *bytes, PetscLogDouble *gpu_flops)
{
  Mat A;
  Vec x, b;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(type, &band, DOMINANT, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPBICG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSolve(ksp, b, x));
  *bytes     = -(petsc_ctog_sz + petsc_gtoc_sz);
  *gpu_flops = -petsc_gflops;
  PetscCall(KSPSolve(ksp, b, x));
  *bytes += petsc_ctog_sz + petsc_gtoc_sz;
  *gpu_flops += petsc_gflops;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoExtraTransfers(PETSC_UNUSED const void *unused)
{
  PetscLogDouble bytes[2], flops[2];

  PetscFunctionBeginUser;
  PetscCall(MeasureTransfers(MATESSLACUDA, &bytes[0], &flops[0]));
  PetscCall(MeasureTransfers(MATAIJCUSPARSE, &bytes[1], &flops[1]));
  EXPECT(bytes[0] <= bytes[1], "ESSLA copies %g bytes and cuSPARSE %g", bytes[0], bytes[1]);
  EXPECT(flops[0] >= flops[1] && flops[1] > 0, "ESSLA logs %g GPU flops and cuSPARSE %g", flops[0], flops[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnotherStream(PETSC_UNUSED const void *unused)
{
  PetscDeviceContext usual, other;
  Mat                A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(PetscDeviceContextGetCurrentContext(&usual));
  PetscCall(PetscDeviceContextDuplicate(usual, &other));
  PetscCall(PetscDeviceContextSetStreamType(other, OWN_STREAM));
  PetscCall(PetscDeviceContextSetUp(other));
  PetscCall(PetscDeviceContextSetCurrentContext(other));
  const PetscErrorCode error = CheckESSLA(A);
  PetscCall(PetscDeviceContextSynchronize(other));
  PetscCall(PetscDeviceContextSetCurrentContext(usual));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscDeviceContextDestroy(&other));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestGPU(void)
{
  PetscFunctionBeginUser;
  if (mode.device != ESSLA_DEVICE_CUDA) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  RUN(MovesBetweenDevices);
  RUN(DeviceFromOptions);
  RUN(CUSPARSEStaysPlain);
  RUN(ProductsWithHostMatrix);
  RUN(BoundToCPU);
  RUN(HostVectors);
  RUN(NoExtraTransfers);
  /* PETSc zeroes a new parallel vector on the default stream, whatever the current context, and so races with itself. */
  if (mode.ranks == 1) RUN(AnotherStream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

PetscErrorCode TestGPU(void)
{
  return PETSC_SUCCESS;
}

#endif
