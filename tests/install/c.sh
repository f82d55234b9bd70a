#!/usr/bin/env bash
# Usage: c.sh BUILD. Builds the examples and the manual's programs against an installed library.
# shellcheck disable=SC2046 # pkg-config prints several words
build=$(realpath "$1")
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
install_library "$build"
examples=$ROOT/tools/examples
strict=(-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers)

"$(find root -type f -name corepin)" topology --topology node.csv

cc -std=c99 "${strict[@]}" "$examples/pin_process.c" $(pkg-config --cflags --libs corepin) -o shared
cc "$examples/pin_process.c" $(pkg-config --cflags --libs --static corepin |
  sed 's/-lcorepin/-l:libcorepin.a/') -o static
c++ -std=c++20 "${strict[@]}" "$examples/tbb_arena.cc" $(pkg-config --cflags --libs corepin tbb) -o arena
LD_LIBRARY_PATH='' fails_naming 100000 ./static 100000
# The first CPU is reserved, so these need a second.
if (($(nproc) > 1)); then
  ./shared
  LD_LIBRARY_PATH='' ./static
  ./arena
fi

# Each block of the manual that has a main() is run.
find "$ROOT" "$ROOT/docs" -maxdepth 1 -name '*.md' -exec cat {} + |
  awk '/^```/ { file = "" } file { print > file } /^```c$/ { file = "block" ++count ".c" }'
for block in block*.c; do
  grep -q 'int main(' "$block" || continue
  cc -std=c99 "${strict[@]}" "$block" $(pkg-config --cflags --libs corepin) -o block
  if (($(nproc) > 1)) || ! grep -q sched_setaffinity "$block"; then
    ./block
  fi
done
