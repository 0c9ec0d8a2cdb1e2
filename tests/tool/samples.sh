#!/usr/bin/env bash
# Every public sample in ESSLA_MATRICES/format gives the values in its EXPECTED.tsv.
# shellcheck disable=SC2317 # check calls the functions
. tests/checks.bash
only_on_cpu
samples=${ESSLA_MATRICES:-}/format
[ -e "$samples/EXPECTED.tsv" ] || { skip "ESSLA_MATRICES holds no format/EXPECTED.tsv"; finish; }

# matches FILE: sizes and counts are exact. A sum of n terms may be off by n roundings of their magnitudes.
matches() {
  "$BUILD/tests/print_matrix" "$samples/$1" > entries || return
  awk -v name="$1" '
    function abs(x) { return x < 0 ? -x : x }
    function expect(column, actual, scale) {
      if (abs(actual - row[column]) <= stored * 2^-52 * scale) return
      printf "column %d: got %.17g, expected %s\n", column, actual, row[column]
      wrong = 1
    }
    NR == FNR { if ($1 == name) listed = split($0, row, "\t"); next }
    FNR == 1  { rows = $1; columns = $2; next }
    { stored++; nonzero += $3 != 0 || $4 + 0 != 0; real += $3; imaginary += $4; size += abs($3) + abs($4); squares += $3^2 + $4^2 }
    END {
      expect(2, rows, 0); expect(3, columns, 0); expect(4, stored, 0); expect(5, nonzero, 0)
      expect(6, real, size); expect(7, imaginary, size); expect(8, sqrt(squares), sqrt(squares))
      exit wrong || !listed
    }' "$samples/EXPECTED.tsv" entries
}

for sample in "$samples"/*.mtx; do check "${sample##*/}" matches "${sample##*/}"; done
finish
