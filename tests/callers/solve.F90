! Solves a ring of springs from Fortran, with the types that the options name. It knows nothing of ESSLA.
program solve
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none
  PetscInt, parameter :: n = 2000
  PetscScalar, parameter :: diagonal = 2.01d0, beside = -1, one = 1
  PetscErrorCode :: ierr
  PetscInt :: row, first, last
  PetscReal :: error
  Mat :: A
  Vec :: x, b
  KSP :: ksp

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(MatCreate(PETSC_COMM_WORLD, A, ierr))
  PetscCallA(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, n, n, ierr))
  PetscCallA(MatSetFromOptions(A, ierr))
  PetscCallA(MatSetUp(A, ierr))
  PetscCallA(MatGetOwnershipRange(A, first, last, ierr))
  do row = first, last - 1
    PetscCallA(MatSetValue(A, row, row, diagonal, INSERT_VALUES, ierr))
    PetscCallA(MatSetValue(A, row, modulo(row - 1, n), beside, INSERT_VALUES, ierr))
    PetscCallA(MatSetValue(A, row, modulo(row + 1, n), beside, INSERT_VALUES, ierr))
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))

  PetscCallA(MatCreateVecs(A, x, b, ierr))
  PetscCallA(VecSet(x, one, ierr))
  PetscCallA(MatMult(A, x, b, ierr))
  PetscCallA(KSPCreate(PETSC_COMM_WORLD, ksp, ierr))
  PetscCallA(KSPSetOperators(ksp, A, A, ierr))
  PetscCallA(KSPSetFromOptions(ksp, ierr))
  PetscCallA(KSPSolve(ksp, b, x, ierr))
  PetscCallA(VecShift(x, -one, ierr))
  PetscCallA(VecNorm(x, NORM_INFINITY, error, ierr))
  if (first == 0 .and. error < 1d-7) print '(a)', 'solved'

  PetscCallA(KSPDestroy(ksp, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))
end program solve
