#!/usr/bin/env bash
# A compiled PETSc program that knows nothing of ESSLA: every way to load the library, and what it then prints.
# shellcheck disable=SC2317 # check calls these functions
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"

library=$BUILD/libessla.so
application=$BUILD/tests/application
common=(-ksp_type cg -pc_type jacobi -use_gpu_aware_mpi 0 -options_left 0)
unset OMP_NUM_THREADS OMP_PLACES OMP_PROC_BIND

# solve RANKS OPTION...: with the plugin. The output is left in the files out and err.
solve() {
  on_ranks "$1" "$application" -dll_append "$library" "${common[@]}" "${@:2}" > out 2> err
  local status=$?
  sed -i 's/^ *//' err # Open MPI 5 now and then moves a view's indentation from stdout to stderr
  return $status
}

# shows FILE PATTERN...
shows() {
  for pattern in "${@:2}"; do
    grep -qE -- "$pattern" "$1" || { echo "nothing matches: $pattern"; cat out err; return 1; }
  done
}

lacks() {
  ! grep -E -- "$2" "$1"
}

same_answer() {
  shows out "^$(sed 's/[+.]/\\&/g' expected)\$"
}

ran_essla() {
  same_answer && shows err '^essla mult calls=[1-9][0-9]* packed=[0-9]+ in_place=[0-9]+ '
}

# fails_with PATTERN COMMAND...
fails_with() {
  if "${@:2}" > out 2> err; then echo "it succeeded"; return 1; fi
  cat out >> err
  shows err "$1"
}

loads() {
  "$@" "${common[@]}" -mat_type essla -essla_summary > out 2> err && ran_essla
}

test_loading() {
  check "-dll_append" loads "$application" -dll_append "$library"
  check "PETSC_OPTIONS" loads env PETSC_OPTIONS="-dll_append $library" "$application"
  check "LD_PRELOAD" loads env LD_PRELOAD="$library" "$application"
  check "essla run" loads "$BUILD/essla" run -- "$application"
  check "essla run under mpiexec" loads on_ranks 2 "$BUILD/essla" run -- "$application"
  # shellcheck disable=SC2086 # MPIEXEC may hold options
  check "essla run before mpiexec" loads "$BUILD/essla" run -- $MPIEXEC -n 2 "$application"
  PETSC_OPTIONS=-essla_takeover "$BUILD/essla" run -essla_summary -ksp_view ":a view.txt" -- "$application" "${common[@]}" > out 2> err
  check "essla run keeps PETSC_OPTIONS, and adds its own" ran_essla
  check "essla run keeps a blank in an option" shows "a view.txt" 'ESSLA'
  check "essla run passes the status on" test "$("$BUILD/essla" run -- sh -c 'exit 7'; echo $?)" = 7
  mkdir a,b && cp -P "$BUILD"/essla "$BUILD"/libessla.so* a,b
  check "essla run from a folder with a comma" fails_with 'path has a comma' env LD_LIBRARY_PATH="$PWD/a,b:${LD_LIBRARY_PATH:-}" a,b/essla run -- "$application"
  check "essla run without a program" fails_with '^essla: run needs a program' "$BUILD/essla" run ./app
  check "essla run with a missing program" fails_with '^essla: cannot run ./absent: No such' "$BUILD/essla" run -- ./absent
  check "linking" loads "$BUILD/tests/linked_application"
  check "linking and -dll_append" loads "$BUILD/tests/linked_application" -dll_append "$library" -options_view
  check "loading twice prints one summary" test "$(grep -c '^essla mult' err)" = 1
  check "loading leaves no option behind" lacks out dll_prepend

  cp "$library" librenamed.so
  check "a renamed copy says why it does nothing" \
    fails_with "name is not libessla.so" "$application" -dll_append "$PWD/librenamed.so" -mat_type essla
  local petsc='PETSc 3\.[0-9]+ \((real|complex), (32|64)-bit indices, (with|no) CUDA\)'
  for difference in "version:version" "indices:index size" "scalars:scalar type" "cuda:CUDA support"; do
    check "a PETSc with another ${difference#*:} is refused" \
      fails_with "built for $petsc, and the program's $petsc differs from it in its ${difference#*:}" \
      env OTHER_PETSC="${difference%:*}" LD_PRELOAD="$BUILD/tests/other_petsc.so" "$application" -dll_append "$library"
  done
}

test_summary() {
  solve 1 -mat_type essla
  check "no summary unless asked" lacks err essla
  solve 1 -essla_summary -dense_products
  check "the summary tells of dense products with AIJ" shows err '^essla spmm calls=0 ' 'left to PETSc: 2 matrix-matrix products'
  solve 1 -mat_type essla -essla_summary -mat_essla_pack never -dense_products
  check "the summary counts dense products" shows err '^essla spmm calls=2 packed=0 in_place=2 transposed=1 cuda=0$'
  check "the summary counts products in place" shows err '^essla mult calls=([1-9][0-9]*) packed=0 in_place=\1 ' '^essla left to PETSc'
  solve 1 -dm_mat_type essla -essla_summary -mat_essla_pack always -essla_verify
  check "-essla_verify passes" ran_essla
  solve 2 -hard_code_aij -mat_type essla -essla_summary
  check "the summary tells of hard-coded AIJ" shows err '^essla mult calls=0 ' 'left to PETSc: [1-9][0-9]* MatMult calls.*-essla_takeover'
  solve 2 -hard_code_aij -essla_takeover -essla_summary -ksp_view -dense_products -essla_verify
  check "a parallel dense product counts each block" shows err '^essla spmm calls=8 .* transposed=4 '
  check "takeover reaches hard-coded AIJ" ran_essla
  check "takeover keeps the name" shows out 'type: mpiaij$' 'ESSLA, rank 0, diagonal block'
  local gamg=(-dm_mat_type essla -pc_type gamg -pc_gamg_aggressive_coarsening 0 -essla_summary)
  solve 2 "${gamg[@]}" -essla_verify
  check "the summary counts GAMG's products" shows err '^essla spgemm calls=([1-9][0-9]*) symbolic=\1 cuda=0$'
  solve 2 "${gamg[@]}" -matptap_via nonscalable -matmatmult_via scalable
  check "a named algorithm is PETSc's throughout" shows err '^essla spgemm calls=0 ' "sparse products, because one of PETSc's algorithms"
}

test_packing() {
  solve 1 -mat_type essla -mat_essla_pack always -ksp_view -log_view -essla_summary
  check "the summary counts packed products" shows err '^essla mult calls=([1-9][0-9]*) packed=\1 in_place=0 .* analyses=1 loads=1$'
  check "the view names the kernel" shows out 'type: seqaijessla' 'diagonal +[0-9]+ tiles' 'packed copy: [0-9]+ bytes'
  check "-log_view has ESSLA's events" shows out '^MatESSLAAnalyse +1 ' '^MatESSLALoad +1 '
  solve 2 -mat_type essla -mat_essla_precision adaptive -mat_essla_tolerance 1e-9 -essla_verify -essla_summary -ksp_view
  check "the view gives the rounding" shows out 'precision: adaptive, tolerance 1e-09' 'bound: row i' 'by the rule: ' 'which saves'
  check "a solver sees rounded values from its first product" shows err '^essla mult calls=[1-9][0-9]* packed=[0-9]+ in_place=0 '
}

test_complex() {
  solve 1 -mat_type essla -mat_essla_precision single -pc_type gamg -matmatmult_via spamm -essla_summary -ksp_view
  check "the view says why nothing is packed" shows out 'in place, because the values are complex'
  check "the summary says what complex scalars lack" shows err 'got exact products' 'left to PETSc: Krylov methods, multigrid and LU'
}

test_views() {
  solve 2 -mat_type essla -mat_essla_pack never -pc_type bjacobi -ksp_view ::ascii_info_detail -ksp_view_mat ::ascii_info_detail
  check "the detailed view has every rank" shows out 'ESSLA, rank 1, off-diagonal block' 'in place, because'
  check "each rank's subsolver shows its block" test "$(grep -c 'ESSLA:$' out)" = 2
  for type in aij essla; do
    solve 2 -mat_type $type -da_processors_x 2 -ksp_view_mat
    grep '^ *row' out > "$type.rows"
  done
  check "a DMDA's matrix still prints in natural order" cmp aij.rows essla.rows
  solve 1 -mat_type essla -help
  check "-help lists every option" shows out -essla_{takeover,verify,summary} -mat_essla_{device,pack,threads,isa,kernel} \
    -mat_essla_{reorder,expected_products,panel_rows,pass_columns,accumulator,workspace_limit,precision,tolerance}
  check "a bad value names the choices" fails_with 'auto.*always.*never' \
    "$application" -dll_append "$library" -mat_type essla -mat_essla_pack often
}

test_threads() {
  local cpus first_cpu
  cpus=$(nproc)
  first_cpu=$(sed -nE 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status)
  local view=(-mat_type essla -ksp_view_mat ::ascii_info)

  solve 1 "${view[@]}"
  check "one rank takes every CPU" shows out "threads: at most $cpus\$"
  OMP_PROC_BIND=true solve 1 "${view[@]}"
  check "and does so with OpenMP's binding" shows out "threads: at most $cpus\$"
  OMP_NUM_THREADS=5 solve 1 "${view[@]}"
  check "OMP_NUM_THREADS is followed" shows out 'threads: at most 5$'
  OMP_NUM_THREADS=5 solve 1 "${view[@]}" -mat_essla_threads 3
  check "-mat_essla_threads comes first" shows out 'threads: at most 3$'
  taskset -c "$first_cpu" "$application" -dll_append "$library" "${view[@]}" > out 2> err
  check "an affinity mask is respected" shows out 'threads: at most 1$'
  OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none solve 2 "${view[@]}"
  check "two unbound ranks halve the node" shows out "threads: at most $((cpus > 1 ? cpus / 2 : 1))\$"
}

test_gpu() {
  local on_gpu='^essla mult calls=([1-9][0-9]*) .* cuda=\1 '

  solve 1 -dm_mat_type esslacuda -essla_summary -ksp_view -dense_products
  check "the summary flags host dense matrices" shows err '^essla spmm calls=2 .* cuda=2$' '2 GPU products had to copy host dense'
  check "host vectors work" ran_essla
  check "the summary flags host vectors" shows err "$on_gpu" 'host vectors; use -dm_vec_type cuda'
  check "the view names the device" shows out 'type: seqaijcusparse' 'device: cuda'
  solve 2 -mat_type essla -mat_essla_device cuda -dm_vec_type cuda -essla_summary -mat_essla_pack always -essla_verify -log_view -log_view_gpu_time
  check "-mat_essla_device cuda" ran_essla
  check "every product runs on the GPU" shows err "$on_gpu"
  check "CUDA vectors are not flagged" lacks err 'host vectors'
  check "-log_view puts the flops on the GPU" shows out '^MatMult .* 100$' '^MatESSLAAnalyse'
  solve 2 -dm_mat_type aijcusparse -dm_vec_type cuda -essla_takeover -essla_summary
  check "takeover covers aijcusparse" ran_essla
  check "and runs on the GPU" shows err "$on_gpu"
  solve 2 -dm_mat_type aijessla -mat_essla_device cuda -dm_vec_type cuda -essla_summary -pc_type gamg
  check "GAMG multiplies on the GPU" shows err "$on_gpu"
  check "and leaves no level to cuSPARSE or the host" lacks err 'plain AIJ|host vectors'
}

"$application" "${common[@]}" > expected
check "the application runs without ESSLA" grep -q '^answer' expected
if [ "$DEVICE" = cuda ]; then
  test_gpu
else
  test_loading
  test_summary
  if [ "$PETSC_IS_COMPLEX" ]; then test_complex; else test_packing; fi
  test_views
  test_threads
fi
finish
