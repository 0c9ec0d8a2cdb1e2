#!/usr/bin/env python3
"""Times five of PETSc's tutorials, unmodified, from start to exit: as they are, on ESSLA's matrices, and with its solvers too."""

import argparse
import array
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

AGREEMENT = 1e-4  # of two solutions whose residuals are 1e-8: the condition numbers take the rest


class Tutorial(NamedTuple):
    name: str
    solver: str  # the object that holds the answer
    doublings: int  # of the smallest grid's edges
    size: str
    options: str
    petsc: str = "-pc_type gamg"
    essla: str = "-ksp_type essla -pc_type essla"


TUTORIALS = [
    Tutorial("ksp/ksp/ex45", "ksp", 4, "-da_refine {doublings}", "-ksp_rtol 1e-8"),
    Tutorial(
        "ksp/ksp/ex56",
        "ksp",
        4,
        "-ne {elements}",
        "-use_mat_nearnullspace -ksp_rtol 1e-8",
        "-ksp_type cg -ksp_norm_type unpreconditioned -pc_type gamg",
        "-ksp_type essla -ksp_essla_method cg -pc_type essla",
    ),
    Tutorial("snes/ex5", "snes", 8, "-da_refine {doublings}", ""),
    Tutorial("snes/ex19", "snes", 6, "-da_refine {doublings}", "", "-pc_type mg", "-ksp_type essla -pc_type mg"),
    Tutorial("ts/ex13", "ts", 6, "-da_refine {doublings}", "-ts_max_steps 5"),
]
EVERY_RUN = "-ksp_error_if_not_converged -snes_error_if_not_converged -viewer_binary_skip_info -use_gpu_aware_mpi 0 -options_left 0"
ON_GPU = "-mat_type aijcusparse -dm_mat_type aijcusparse -vec_type cuda -dm_vec_type cuda"


def run(command: list[str], solver: str, environment: dict[str, str]) -> tuple[float, list[float]]:
    """The seconds, and the answer."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answer")
        start = time.perf_counter()
        subprocess.run([*command, f"-{solver}_view_solution", f"binary:{path}"], check=True, env=environment, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        numbers = array.array("d", path.read_bytes())
    if sys.byteorder == "little":
        numbers.byteswap()
    return seconds, numbers[1:].tolist()


def race(tutorial: Tutorial, ranks: int, settings: argparse.Namespace) -> str:
    doublings = 1 if settings.small else tutorial.doublings
    size = tutorial.size.format(doublings=doublings, elements=8 * doublings + 3)
    program = settings.build / "tutorials" / tutorial.name
    device = ON_GPU if settings.device == "cuda" else ""
    common = shlex.split(f"{settings.mpiexec} -n {ranks} {shlex.quote(str(program))} {size} {tutorial.options} {device} {EVERY_RUN}")
    plugin = ["-dll_append", str(settings.build / "libessla.so"), "-essla_takeover"]
    contenders = [tutorial.petsc.split(), plugin + tutorial.petsc.split(), plugin + tutorial.essla.split()]

    # One rank gets one core. Several are left to share the node by themselves.
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"OPENBLAS_NUM_THREADS": "1"} | ({"OMP_NUM_THREADS": "1"} if ranks == 1 else {})
    times: list[list[float]] = [[] for _ in contenders]
    expected: list[float] = []
    for _ in range(settings.rounds):
        for options, samples in zip(contenders, times, strict=True):
            seconds, answer = run(common + options, tutorial.solver, environment)
            samples.append(seconds)
            expected = expected or answer
            difference = math.dist(answer, expected) / math.hypot(*expected)
            if not difference <= AGREEMENT:
                sys.exit(f"{tutorial.name} with {shlex.join(options)}: the answer differs from PETSc's by {difference:.1e}")
    plain, matrices, solvers = map(statistics.median, times)
    spread = max((max(samples) - min(samples)) / statistics.median(samples) for samples in times)
    return f"| {tutorial.name} | {len(expected)} | {ranks} | {plain:.2f} | {plain / matrices:.2f} | {plain / solvers:.2f} | {spread:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--ranks", type=int, default=2, help="besides one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    settings = parser.parse_args()

    print("| Tutorial | Unknowns | Ranks | PETSc, s | With ESSLA's matrices | And its solvers | Spread |\n|---|---|---|---|---|---|---|")
    for tutorial in TUTORIALS:
        for ranks in sorted({1, settings.ranks}):
            print(race(tutorial, ranks, settings), flush=True)


if __name__ == "__main__":
    main()
