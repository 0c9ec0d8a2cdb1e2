#!/usr/bin/env bash
# Tiny runs of essla-bench and essla bench. They check what is reported, never how fast it was.
# shellcheck disable=SC2317,SC2016 # check calls the functions; jq has variables of its own
draw=$PWD/bench/charts/draw.py
. tests/checks.bash
only_if_real
command -v jq > /dev/null || { skip "the benchmark's reports, as jq is not installed"; finish; }

bench=$BUILD/essla-bench
tiny=(-bench_devices "$DEVICE" -bench_rounds 1 -bench_repeat_nonzeros 2e4)
tiny_suites=("${tiny[@]}" -bench_nonzeros 2e4 -bench_solver_nonzeros 2e4 -bench_suites "spmv,prolongators,end-to-end")
if [ "$DEVICE" = cuda ]; then ranks=1 layout=gpu peer=aijcusparse; else ranks=2 layout=ranks peer=aij; fi
[ "$DEVICE" = cpu ] || export PETSC_OPTIONS="-use_gpu_aware_mpi 0 ${PETSC_OPTIONS:-}"

# runs JSON RANKS COMMAND...
runs() {
  if [ "$2" = 1 ]; then on_ranks "${@:2}" -bench_json "$1"; else on_ranks "$2" --bind-to none "${@:3}" -bench_json "$1"; fi > table
}

# holds JSON FILTER
holds() {
  jq -e --arg layout "$layout" --arg peer "$peer" "$2" "$1" || { cat table; false; }
}

# refuses CAUSE OPTION...
refuses() {
  "$bench" "${tiny_suites[@]}" "${@:2}" > /dev/null 2> errors
  local status=$?
  cat errors
  [[ $status = 1 && $(< errors) == *essla:\ *$1* ]]
}

odd_name=$'a "b\\\té'
mkdir matrices
printf '%s\n' '%%MatrixMarket matrix coordinate real general' '3 5 4' '1 1 1.5' '1 5 -2' '3 2 0.1' '3 4 7' > "matrices/$odd_name.mtx"
printf '%s\n' '%%MatrixMarket matrix coordinate complex general' '1 1 1' '1 1 1 2' > matrices/complex.mtx

check "every suite of vector products runs" runs all.json "$ranks" "$bench" "${tiny_suites[@]}" -bench_families lap7,fem3,tet,rmat,real,repeated
check "every contender is timed and right" holds all.json \
  '.finished and ([.results[].layouts[].contenders[]] | length > 20 and all(.failure == null and .seconds > 0))'
check "every operation is raced" holds all.json \
  '[.results[] | select(.layouts[$layout].speedup[$peer]) | .operation] | unique == if $layout == "gpu"
   then ["add", "mult", "transpose"] else ["add", "assembly", "gmres", "mult", "newton", "transpose"] end'
check "a speed-up is the ratio of the times" holds all.json \
  '.results[0].layouts[$layout] | .speedup[$peer] * .contenders.essla.seconds / .contenders[$peer].seconds - 1 | fabs < 1e-9'
check "the families are packed" holds all.json \
  '[.results[] | select(.section == "families") | .layouts[]] | length >= 3 and all(.packed_bytes > 0 and .analysis_products >= 0)'
check "without the folder its rows are skipped" holds all.json '[.results[] | select(.skipped) | .name] | unique == ["real", "tet"]'
check "a tiny run meets no target" holds all.json '[.targets[].layouts[].verdict] | unique == ["not run", "partial"]'
check "the table ends with the targets" grep -q '^any one matrix over aij.*partial' table

check "real matrices run" runs real.json "$ranks" "$bench" "${tiny_suites[@]}" -bench_families real,repeated -bench_matrices matrices
check "as they are and repeated, under their own names" holds real.json \
  '[.results[] | select(.name == "a \"b\\\té") | .nonzeros] == [4, 20000]'
check "a complex one is skipped" holds real.json '[.results[] | select(.name == "complex") | .skipped | test("complex")] == [true, true]'

products=(-bench_suites "spmm,tiling,spgemm" -bench_nonzeros 8e3 -bench_columns "3,32")
check "every suite of matrix products runs" runs products.json "$ranks" "$bench" "${tiny[@]}" "${products[@]}" \
  -bench_families fem3,rmat,real -bench_matrices matrices
check "every contender in them is timed and right" holds products.json \
  '.finished and ([.results[].layouts[].contenders[]] | length > 50 and all(.failure == null and .seconds > 0))'
check "every matrix product is raced" holds products.json \
  '[.results[] | select(.layouts[$layout].speedup[$peer]) | .operation] | unique == ["aa", "aa-reuse", "ptap", "ptap-reuse", "spmm"]'
check "at each count of columns" holds products.json \
  '[.results[] | select(.name == "rmat" and .operation == "tiling" and .layouts[].speedup.sweep > 0) | .dense_columns] == [3, 32]'
check "a matrix that is not square is not squared" holds products.json \
  '[.results[] | select(.operation == "aa") | .skipped | select(.)] | sort == ["the matrix is complex", "the matrix is not square"]'
check "memory, tiling and prediction have figures" holds products.json \
  '[.targets[] | select(.target | test("workspace|sweep|its bound|prediction")) | .layouts[if $layout == "gpu" then "gpu" else "core" end].figure]
   | length == 4 and all(type == "number")'

LD_PRELOAD=$BUILD/tests/bench_sabotage.so runs wrong.json 1 "$bench" "${tiny[@]}" "${products[@]}" -bench_families rmat \
  -bench_suites spmm,spgemm 2> /dev/null
check "wrong products fail the run" test $? = 1
check "and are named" holds wrong.json \
  '[.results[] | select(.layouts[].contenders["essla-core"].failure // "" | test("wrong result")) | .operation] | contains(["spmm", "aa"])'

if [[ $DEVICE = cpu && $SUPERLU_LIBS ]]; then
  check "the suite of direct solves runs" runs lu.json 1 "$bench" "${tiny[@]}" -bench_suites superlu -bench_lu_rows 500 -bench_families lap7,fem3
  check "every contender in it is right, timed and weighed" holds lu.json \
    '[.results[].layouts.core.contenders] | length == 2 and all(.essla) and all(.[][]; .failure == null and .seconds > 0 and .memory_bytes >= 0)'
else
  skip "the suite of direct solves, which needs the CPU and SuperLU"
fi

check "the suites of mixed precision and multigrid run" runs solves.json "$ranks" "$bench" "${tiny[@]}" -bench_nonzeros 4e4 \
  -bench_suites precision,krylov,multigrid -bench_families mesh,ex56,real -bench_matrices matrices
check "every contender in them is timed and right" holds solves.json \
  '.finished and ([.results[].layouts[].contenders[]] | length > 20 and all(.failure == null and .seconds > 0))'
check "every solve is raced, and counts its iterations" holds solves.json \
  '[.results[] | select(.layouts[$layout].contenders.essla.iterations > 0) | .operation] == ["cg", "gmres-30", "cg-16", "cg-shell", "amg", "amg"]'
check "rounding shows in the error, within its bound" holds solves.json \
  '.results[0].layouts[$layout].contenders | .exact.error < 1e-6 and .essla.error > 1e-3 and .essla.error <= 1'

charts() {
  "$draw" --layout "$layout" "$@" > chart.svg && grep -c '<circle' chart.svg && grep -q '>MatMult<' chart.svg && grep -q '>Multigrid' chart.svg
}
if command -v python3 > /dev/null; then
  check "the results are charted" charts all.json products.json solves.json
  check "a table is not" test "$(charts table 2>&1 | grep -c 'cannot read')" = 1
else
  skip "the charts, as there is no python3"
fi

if [ "$DEVICE" = cpu ]; then
  printf 'core %s 81 3087 %s 10\n' aij 3 essla 2 aij 3 essla 2 > ex56.times
  check "the times of ex56 are read" runs ex56.json 1 "$bench" "${tiny[@]}" -bench_suites ex56 -bench_ex56_times ex56.times
  check "and judged" holds ex56.json '.targets[] | select(.target | test("ex56")) | .layouts.core | .figure == 1.5 and .verdict == "met"'
  echo 'core essla 81 3087 1 0' >> ex56.times
  check "a solve that failed fails the run" refuses "wrong result" -bench_suites ex56 -bench_ex56_times ex56.times
fi

for count in $(seq "$ranks"); do
  check "essla bench on $count ranks" runs "tool$count.json" "$count" "$BUILD/essla" bench "matrices/$odd_name.mtx" "${tiny[@]}"
  check "essla bench on $count ranks races the file" holds "tool$count.json" \
    '[.results[].nonzeros] == [4, 20000] and ([.results[].layouts[].speedup[$peer]] | length >= 2 and all(. > 0))'
done

check "an unknown family" refuses "'lap9'; choose from lap7" -bench_families lap7,lap9
check "a size that is no number" refuses "-bench_rounds needs a whole number" -bench_rounds many
check "columns out of order" refuses "in ascending order" -bench_columns 32,8
check "a missing folder" refuses "absent is not a folder" -bench_matrices absent
check "a folder without the mesh" refuses "cannot open the mesh" -bench_matrices matrices -bench_families tet
check "a name that matches nothing" refuses "no file matches" -bench_matrices matrices -bench_families real -bench_real other
check "a JSON file that cannot be written" refuses "cannot write absent/out.json" -bench_json absent/out.json
finish
