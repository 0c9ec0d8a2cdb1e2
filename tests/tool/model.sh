#!/usr/bin/env bash
# essla info, spy and calibrate, profiles as people save them, and the benchmarks of the model and of SpAMM.
# shellcheck disable=SC2317,SC2016 # check calls the functions
. tests/tool/command.bash
only_if_real

banner='%%MatrixMarket matrix coordinate real general'
odd=$'a "b" <c> & \xff.mtx'
awk -v banner="$banner" 'BEGIN {
  n = 3000; print banner; print n, n, 4 * n - 3
  for (i = 1; i <= n; i++) { print i, i, 4 + i / n; if (i > 1) { print i, i - 1, -1; print i - 1, i, -2 / i; print 1, i, 1e-20 } }
}' > arrow.mtx
awk -v banner="$banner" 'BEGIN { n = 3000000; srand(1); print banner; print n, n, 200000; for (k = 0; k < 200000; k++) print 1 + int(n * rand()), 1 + int(n * rand()), 1 }' > huge.mtx
printf '%s\n' "$banner" '0 0 0' > empty.mtx
cp arrow.mtx "$odd"

# holds FILTER RANKS FILE OPTION...: jq finds the filter true of the JSON.
holds() {
  on_ranks "$2" "$essla" info "${@:3}" -json > json || return
  jq -c . json
  jq -e "$1" json
}

chosen_is_fast='all(.spmv, .spmm, .spgemm; .chosen as $name | .candidates | (.[] | select(.name == $name).seconds) < 1.5 * (map(.seconds // 1e9) | min))'
if command -v jq > /dev/null; then
  for ranks in 1 2; do
    check "info predicts every product on $ranks" holds ".ranks == $ranks and .entries == 11996 and $chosen_is_fast" $ranks arrow.mtx -mat_essla_pack always
  done
  check "ELL does not apply to an arrow" holds '.spgemm.candidates[] | select(.name == "ell").seconds == null' 1 arrow.mtx
  check "a forced kernel is the chosen one" holds '.spmv.chosen == "balanced"' 1 arrow.mtx -mat_essla_kernel balanced -mat_essla_pack always
  check "a file's name stays text in JSON" holds '.file == "a \"b\" <c> & \ufffd.mtx"' 1 "$odd"
else
  skip "the JSON, as jq is missing"
fi
check "info marks the winner" prints 'built-in*times a vector*chosen*times 8 columns*chosen*times itself*chosen' "$essla" info arrow.mtx -columns 8
check "no columns" fails 'cannot have 0 columns' "$essla" info arrow.mtx -columns 0

stays_small() {
  "$essla" spy huge.mtx -o huge.svg && [ "$(wc -c < huge.svg)" -lt 400000 ] && grep -q '3000000 x 3000000' huge.svg
}
for ranks in 1 2; do check "spy has a legend on $ranks" prints '<svg*diagonal, *%*dense, *%*</svg>' on_ranks $ranks "$essla" spy arrow.mtx; done
check "spy by precision" prints 'dropped, 2[0-9].' "$essla" spy arrow.mtx -colour precision -mat_essla_precision adaptive
check "spy on 0 x 0" prints '0 x 0*</svg>' "$essla" spy empty.mtx
check "a file's name stays text in SVG" prints 'a "b" &#60;c&#62; &#38; &#xfffd;.mtx' "$essla" spy "$odd"
check "a huge matrix's picture stays small" stays_small
check "spy spares its input" fails 'would overwrite' "$essla" spy arrow.mtx -o ./arrow.mtx
check "bench spares its input" fails 'would overwrite' "$essla" bench arrow.mtx -bench_json ./arrow.mtx
echo older > kept.svg
check "spy of another type" fails '' "$essla" spy arrow.mtx -mat_type aij -o kept.svg
check "a failure spares the older picture" grep -qx older kept.svg
check "JSON to a full disk" fails 'cannot write the output' sh -c "'$essla' info arrow.mtx -json > /dev/full"
check "spy into a missing folder" fails 'cannot write absent/a.svg' "$essla" spy arrow.mtx -o absent/a.svg

touch measured && ln -s measured link
check "calibrate shows progress" prints '100%*-essla_profile link' sh -c "'$essla' calibrate -devices $DEVICE -seconds 0.1 -o link 2>&1"
check "calibrate writes through a link" test -L link -a -s measured
ln -s absent/profile dangling
check "calibrate through a link to nothing" fails 'not a regular file' "$essla" calibrate -o dangling
check "calibrate onto a folder" fails 'not a regular file' "$essla" calibrate -o .
check "calibrate into a missing folder" fails 'cannot write the profile' "$essla" calibrate -o absent/profile
check "calibrate an unknown device" fails "not 'gpu'" "$essla" calibrate -devices gpu

predictions() {
  "$essla" info arrow.mtx -essla_profile "$1" | sed -n '/^times a vector/,$p'
}
predicts_alike() {
  predictions "$1" | diff expected - && grep -q chosen expected
}
predictions measured > expected
{ printf '\xef\xbb\xbf'; sed 's/ /\t /; s/^l/L/; s/$/ \r/; 2a # by hand\n' measured; } | head -c -1 > edited
sed -E 's/^(launch) .*/\1 7e9/' measured > dear
check "a profile predicts the same again" predicts_alike measured
check "a profile as an editor saves it" predicts_alike edited
check "a profile's constants count" prints 'in place  *7000[0-9][0-9][0-9].' predictions dear

# damaged DESCRIPTION MESSAGE SED_SCRIPT
damaged() {
  sed -E "$3" measured > damaged
  check "$1" fails "profile damaged, line *$2" "$essla" info arrow.mtx -essla_profile damaged
}
damaged "a profile cut short" 'cut short' '20,$d'
damaged "an empty profile" 'empty' 'd'
damaged "another file" 'not an ESSLA profile' '1d'
damaged "a later version" "version '2'" '1s/1/2/'
damaged "another machine's profile" "another machine's*'Z80'" '2s/ .*/ Z80/'
damaged "a decimal comma" 'decimal comma' 's/^launch .*/launch 1,5/'
damaged "a negative constant" 'launch must be a number' 's/^launch /&-/'
damaged "a constant of NaN" 'launch must be a number' 's/^launch .*/launch nan/'
damaged "an unknown constant" "no constant 'lunch'" 's/^launch/lunch/'
check "a missing profile, on 2" fails 'cannot open the profile absent' on_ranks 2 "$essla" info arrow.mtx -essla_profile absent

check "the model's benchmark" prints 'SpMV *error, every*SpMM *chosen over*SpGEMM, first *choosing' \
  "$BUILD/essla-bench-model" --device "$DEVICE" --scale 0.001 --plot plot.svg
check "SpAMM's benchmark" prints 'exp-1d *300 5% kept*hindsight*all kept  kept 100' "$BUILD/essla-bench-spamm" --device "$DEVICE" --hindsight 300
if [ "$DEVICE" = cpu ]; then
  check "the model's benchmark on 2" prints 'SpGEMM, reused *error, every' on_ranks 2 "$BUILD/essla-bench-model-ranks" -scale 0.001
fi
finish
