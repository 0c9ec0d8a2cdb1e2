"""A DOLFINx script that knows nothing of ESSLA. Quadratic elements give its solution exactly."""

import ufl
from dolfinx import fem, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI

square = mesh.create_unit_square(MPI.COMM_WORLD, 24, 24)
space = fem.FunctionSpace(square, ("Lagrange", 2))
exact = fem.Function(space)
exact.interpolate(lambda x: 1 + x[0] ** 2 + 2 * x[1] ** 2)
square.topology.create_connectivity(1, 2)
boundary = fem.locate_dofs_topological(space, 1, mesh.exterior_facet_indices(square.topology))

u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
problem = LinearProblem(
    ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx,
    -6 * v * ufl.dx,
    bcs=[fem.dirichletbc(exact, boundary)],
    petsc_options={"ksp_type": "cg", "pc_type": "gamg", "ksp_rtol": 1e-12},
)
error = square.comm.allreduce(abs(problem.solve().x.array - exact.x.array).max(), op=MPI.MAX)
if square.comm.rank == 0:
    print(problem.A.getType(), "solved" if error < 1e-8 else error)
