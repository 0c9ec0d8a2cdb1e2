#!/usr/bin/env python3
"""Draws the benchmark's JSON as SVG: a panel for each operation, with a dot for ESSLA's speed over each peer's on each family."""

import argparse
import json
import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

FAMILIES = ["lap7", "var27", "fem3", "mesh", "tet", "ex56", "var27n", "rmat", "pruned"]
DENSE_COLUMNS = 32
PANELS = {
    "mult": "MatMult",
    "rounded": "MatMult, adaptive precision",
    "spmm": f"Sparse times dense, {DENSE_COLUMNS} columns",
    "aa": "A first A times A",
    "cg": "CG with Jacobi",
    "amg": "Multigrid, set-up and solve",
}
# Of peers that share a label, the fastest counts.
PEERS = {
    "PETSc": ("#0072b2", ["aij", "aijcusparse"]),
    "MKL": ("#e69f00", ["mkl", "mkl-row", "mkl-col"]),
    "cuSPARSE": ("#009e73", ["cusparse", "cusparse-1", "cusparse-2", "cusparse-row", "cusparse-col"]),
    "BoomerAMG": ("#cc79a7", ["boomeramg"]),
}
COLUMNS, WIDTH, HEIGHT, LABELS, AXIS, ROW, HEADER = 3, 300, 230, 56, 220, 20, 36

Ratios = dict[str, dict[str, float]]  # by family, then by peer


def gather(results: list[dict[str, Any]], operation: str, layout: str) -> Ratios:
    """The real matrices count as one family, when they are repeated out of cache."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result["operation"] != operation or result["as_is"] or layout not in result["layouts"]:
            continue
        if operation == "spmm" and result["dense_columns"] != DENSE_COLUMNS:
            continue
        family = result["name"] if result["name"] in FAMILIES else "real"
        speedups = result["layouts"][layout]["speedup"]
        for label, (_, names) in PEERS.items():
            if ratios := [speedups[name] for name in names if speedups.get(name)]:
                found[family][label].append(min(ratios))
    return {family: {label: statistics.geometric_mean(each) for label, each in peers.items()} for family, peers in found.items()}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def panel(title: str, ratios: Ratios) -> list[str]:
    octaves = [math.log2(ratio) for peers in ratios.values() for ratio in peers.values()]
    lowest, highest = math.floor(min(0, *octaves)), math.ceil(max(1, *octaves))
    bottom = ROW * (len(ratios) + 1)

    def place(octave: float) -> float:
        return LABELS + AXIS * (octave - lowest) / (highest - lowest)

    parts = [text(LABELS, 12, title, 'font-weight="bold"')]
    for octave in range(lowest, highest + 1):
        parts.append(f'<path d="M{place(octave):.0f} {ROW}V{bottom}" stroke="{"#ddd" if octave else "#333"}"/>')
        parts.append(text(place(octave), bottom + 14, f"{2.0**octave:g}x", 'text-anchor="middle" font-size="10"'))
    for row, (family, peers) in enumerate(ratios.items()):
        y = ROW * (row + 1.5)
        parts.append(text(LABELS - 10, y + 4, family, 'text-anchor="end"'))
        for label, ratio in peers.items():
            parts.append(f'<circle cx="{place(math.log2(ratio)):.1f}" cy="{y:.0f}" r="5" fill="{PEERS[label][0]}" opacity=".85"/>')
    return parts


def chart(panels: dict[str, Ratios]) -> str:
    height = HEADER + HEIGHT * math.ceil(len(panels) / COLUMNS)
    labels = {label for ratios in panels.values() for peers in ratios.values() for label in peers}
    legend = "".join(f'<tspan dx="12" fill="{colour}">● {label}</tspan>' for label, (colour, _) in PEERS.items() if label in labels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{COLUMNS * WIDTH}" height="{height}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="20" font-size="14">ESSLA\'s speed over{legend}</text>',
    ]
    for k, (title, ratios) in enumerate(panels.items()):
        parts += [f'<g transform="translate({k % COLUMNS * WIDTH} {HEADER + k // COLUMNS * HEIGHT})">', *panel(title, ratios), "</g>"]
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("--layout", choices=["core", "threads", "ranks", "gpu"], default="core")
    settings = parser.parse_args()

    try:
        results = [result for path in settings.files for result in json.loads(path.read_bytes())["results"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read the benchmark's results: {error}")
    panels = {title: ratios for operation, title in PANELS.items() if (ratios := gather(results, operation, settings.layout))}
    if not panels:
        parser.error(f"no race that is drawn ran in the layout {settings.layout}")
    print(chart(panels))


if __name__ == "__main__":
    main()
