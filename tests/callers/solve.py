"""Solves a Laplacian through petsc4py, with the types that the options name."""

import sys

from petsc4py import PETSc

PETSc.Options().insertString(" ".join(sys.argv[1:]))
n = 40
A = PETSc.Mat().create()
A.setSizes((n * n, n * n))
A.setFromOptions()
A.setPreallocationNNZ((5, 2))
for row in range(*A.getOwnershipRange()):
    i, j = divmod(row, n)
    A[row, row] = 4
    for a, b in (i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1):
        if 0 <= a < n and 0 <= b < n:
            A[row, a * n + b] = -1
A.assemble()

x, b = A.createVecs()
exact = x.duplicate()
exact.setRandom()
A.mult(exact, b)
ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setTolerances(rtol=1e-11)
ksp.setFromOptions()
ksp.solve(b, x)
error = (x - exact).norm() / exact.norm()
PETSc.Sys.Print(A.getType(), ksp.getType(), ksp.getPC().getType(), "solved" if error < 1e-7 else error)
