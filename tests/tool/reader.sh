#!/usr/bin/env bash
# The readers give the right entries for files as people save them, and name the line and the cause for bad ones.
# shellcheck disable=SC2317 # check calls the functions
. tests/checks.bash
only_on_cpu

# gives FILE EXPECTED, with the lines of print_matrix joined by commas.
gives() {
  diff <(echo "$2") <("$BUILD/tests/print_matrix" "$1" 2>&1 | paste -sd,)
}

# refuses FILE PATTERN, within a quarter of a gigabyte. A sanitizer reserves terabytes, so it bounds each allocation instead.
refuses() {
  local message status
  message=$([ "$SANITIZERS" ] || ulimit -v 262144 && ASAN_OPTIONS=max_allocation_size_mb=256 "$BUILD/tests/print_matrix" "$1" 2>&1)
  status=$?
  echo "$message"
  [[ $status = 1 && $message == $1$2* ]]
}

# good|bad DESCRIPTION TEXT EXPECTED, where TEXT may hold backslash escapes.
good() { printf %b "$2" > m.mtx && check "$1" gives m.mtx "$3"; }
bad() { printf %b "$2" > m.mtx && check "$1" refuses m.mtx "$3"; }

coordinate='%%MatrixMarket matrix coordinate' array='%%MatrixMarket matrix array'
real="$coordinate real general\n"
clean="${real}2 3 3\n1 1 1.5\n1 3 -250\n2 2 0.125\n"
entries='2 3,1 1 1.5,1 3 -250,2 2 0.125'

good "a clean file" "$clean" "$entries"
good "CRLF" "${clean//\\n/\\r\\n}" "$entries"
good "CR" "${clean//\\n/\\r}" "$entries"
good "a byte-order mark" "\xEF\xBB\xBF$clean" "$entries"
good "tabs" "${clean// /\\t}" "$entries"
good "padding" "  ${clean//\\n/ \\t\\n  }" "$entries"
good "letter case" "%%matrixmarket MATRIX Coordinate REAL General\n${clean#"$real"}" "$entries"
good "blank lines" "\n${clean//\\n/\\n\\n}" "$entries"
good "no final newline" "${clean%\\n}" "$entries"
good "comments anywhere" "$real% caf\xE9\n2 3 3\n%\n1 1 1.5 % first\n1 3 -250\n2 2 0.125\n% end" "$entries"
good "a long comment" "$real%$(printf %05000d 0)\n${clean#"$real"}" "$entries"
good "Fortran exponents and bare points" "${real}2 3 3\n1 1 +15.D-1\n1 3 -2.5d+02\n2 2 .125E0\n" "$entries"
good "Fortran exponents of three digits" "${real}2 3 3\n1 1 0.15+001\n1 3 -2500.-001\n2 2 0.125\n" "$entries"
good "any order" "${real}2 3 3\n2 2 0.125\n1 3 -250\n1 1 1.5\n" "$entries"
good "repeats add up" "${real}2 3 5\n1 3 -200\n1 1 1\n2 2 0.125\n1 1 0.5\n1 3 -50\n" "$entries"
good "zeros stay" "${real}2 2 3\n1 2 0\n2 1 4\n2 1 -4\n" "2 2,1 2 0,2 1 0"
good "a subnormal value" "${real}1 1 1\n1 1 5e-324\n" "1 1,1 1 4.9406564584124654e-324"
good "no rows" "${real}0 4 0\n" "0 4"
good "integer" "$coordinate integer general\n1 1 1\n1 1 -4294967297\n" "1 1,1 1 -4294967297"
good "pattern" "$coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n" "2 2,1 2 1,2 1 1,2 2 1"
good "the upper triangle" "$coordinate real symmetric\n2 2 2\n1 1 3\n1 2 5\n" "2 2,1 1 3,1 2 5,2 1 5"
good "skew-symmetric" "$coordinate real skew-symmetric\n2 2 1\n2 1 5\n" "2 2,1 2 -5,2 1 5"
good "complex symmetric" "$coordinate complex symmetric\n2 2 1\n2 1 5 7\n" "2 2,1 2 5 7,2 1 5 7"
good "hermitian" "$coordinate complex hermitian\n2 2 1\n2 1 5 7\n" "2 2,1 2 5 -7,2 1 5 7"
good "an array, by columns" "$array real general\n2 2\n1\n2\n3\n4\n" "2 2,1 1 1,1 2 3,2 1 2,2 2 4"
good "a symmetric array" "$array real symmetric\n2 2\n1\n2\n3\n" "2 2,1 1 1,1 2 2,2 1 2,2 2 3"
good "a skew array" "$array real skew-symmetric\n3 3\n1\n2\n3\n" "3 3,1 1 0,1 2 -1,1 3 -2,2 1 1,2 2 0,2 3 -3,3 1 2,3 2 3,3 3 0"

bad "an empty file" "" ": the file is empty"
bad "no banner" "2 2 1\n1 1 1\n" ":1: *starts with a banner"
bad "UTF-16" "\xFF\xFE%\x00%\x00" ":1: *not ASCII or UTF-8"
bad "an unknown field" "$coordinate quaternion general\n" ":1: *'quaternion'"
bad "a pattern array" "$array pattern general\n1 1\n" ":1: a pattern"
bad "no size line" "$real% only\n" ":2: *before its size line"
bad "a short size line" "${real}2 2\n" ":2: *rows, columns and entries"
bad "a negative size" "${real}2 -2 0\n" ":2: *negative"
bad "too many rows" "${real}3000000000 1 1\n1 1 1\n" ":2: *too large"
bad "too large an array" "$array real general\n2000000000 2000000000\n" ":2: *too large"
bad "a size past 64 bits" "${real}1 1 99999999999999999999\n" ":2: *too large"
bad "billions of empty rows" "${real}2000000000 2000000000 1\n1 1 1\n" ":2: *empty rows"
bad "a header that promises too much" "${real}2000000000 2000000000 2000000000\n1 1 1\n" ":3: *ends after 1 of the 2000000000"
bad "a header that promises too little" "${real}2 2 1\n1 1 1\n2 2 1\n" ":4: *past the 1 entries"
bad "a line cut short" "${real}2 2 2\n1 1 1\n2 2" ":4: found 2 words"
bad "an extra word" "${real}2 2 1\n1 1 1 0\n" ":3: found 4 words"
bad "a row past the end" "${real}2 3 1\n3 1 1\n" ":3: row 3 is outside the range 1 to 2"
bad "a column counted from 0" "${real}2 3 1\n1 0 1\n" ":3: column 0 is outside the range 1 to 3"
bad "a fractional index" "${real}2 2 1\n1.5 1 1\n" ":3: '1.5' is not a whole number"
bad "a fractional integer" "$coordinate integer general\n1 1 1\n1 1 2.5\n" ":3: '2.5' is not a whole number"
bad "a decimal comma" "${real}\r\n2 2 1\r\n1 1 1,5\r\n" ":4: '1,5' has a decimal comma"
bad "a word for a value" "${real}2 2 1\n1 1 1.5x\n" ":3: '1.5x' is not a number"
bad "a difference for a value" "${real}2 2 1\n1 1 3-2\n" ":3: '3-2' is not a number"
bad "an overflow" "${real}2 2 1\n1 1 1D999\n" ":3: *too large for double"
bad "an endless line" "${real}1 1 1\n1 1 $(printf %05000d 1)\n" ":3: *longer than 1024"
bad "a symmetric rectangle" "$coordinate real symmetric\n2 3 0\n" ":2: *must be square"
bad "both triangles" "$coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n" ":4: *one triangle"
bad "a skew diagonal" "$coordinate real skew-symmetric\n2 2 1\n1 1 5\n" ":3: *diagonal"
check "a missing file" refuses absent.mtx ": cannot open*No such file"
check "a folder" refuses . ": cannot read*directory"

printf %b "$clean" | gzip > m.gz
head -c -12 m.gz > short.gz
{ head -c -8 m.gz && printf 'XXXX' && tail -c 4 m.gz; } > checksum.gz
check "gzip" gives m.gz "$entries"
check "a pipe" gives <(cat m.gz) "$entries"
check "gzip cut short" refuses short.gz ":*cut short"
check "gzip with a wrong checksum" refuses checksum.gz ":*damaged"

# Big-endian 32-bit words, as escapes. A double is two of them.
words() { printf %08x "$@" | sed 's/../\\x&/g'; }
matrix=1211216 vector=1211214
values=$(words 0x3ff80000 0 0xc06f4000 0 0x3fc00000 0)
binary=$(words $matrix 2 3 3 2 1 0 2 1)$values

good "binary" "$binary" "$entries"
good "binary, then a vector" "$binary$(words $vector 0)" "$entries"
bad "binary cut short" "${binary%????}" ": the file ends before"
bad "binary that promises too much" "$(words $matrix 2000000000 2000000000 2000000000 1)" ": the file ends before"
bad "binary with wrong row lengths" "$(words $matrix 2 3 3 2 2 0 2 1)$values" ": the rows hold 4"
bad "binary with a column past the end" "$(words $matrix 2 3 3 2 1 0 3 1)$values" ": row 0 has column 3"
bad "a binary vector" "$(words $vector 0)" ": *not a matrix"
bad "binary with data after it" "$binary$values$values" ": more data follows"
bad "binary with half of its imaginary parts" "$binary$(words 1 1)" ": the file ends before"
wide_binary=$(words 0 $matrix 0 2 0 3 0 3 0 2 0 1 0 0 0 2 0 1)$values
good "64-bit binary" "$wide_binary" "$entries"
good "64-bit binary, then a vector" "$wide_binary$(words 0 $vector 0 0)" "$entries"
bad "64-bit binary past the limits" "$(words 0 $matrix 1 2 0 3 0 3)" ": *too large"
bad "64-bit binary with a column that 32 bits would hide" "$(words 0 $matrix 0 2 0 3 0 3 0 2 0 1 0 0 1 2 0 1)$values" ": row 0 has column 4294967298"
good "complex binary" "$(words $matrix 1 2 2 2 0 1)$values$(words 0 0 $vector 0)" '1 2,1 1 1.5 -250,1 2 0.125 0'

printf %b "$clean" > general.mtx
printf %b "$coordinate complex hermitian\n3 3 2\n2 1 5 7\n3 3 1D2 0\n" > hermitian.mtx
printf %b "$array real skew-symmetric\n3 3\n1\n2\n3\n" > array.mtx
printf %b "$binary" > narrow.bin
printf %b "$wide_binary" > wide.bin
printf '%s\n' 'essla-profile 1' "cpu $(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo)" '# fast' 'launch 3.5' 'near_cache 1e6' end > profile
rounds=1000
[ "${ESSLA_SLOW_TESTS:-}" != 1 ] || rounds=200000
for sound in general.mtx hermitian.mtx array.mtx m.gz narrow.bin wide.bin profile; do
  check "random damage to $sound" env ASAN_OPTIONS=detect_leaks=1 "$BUILD/tests/fuzz" $rounds $sound
done
finish
