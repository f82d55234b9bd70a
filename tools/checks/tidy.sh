# shellcheck shell=bash
# clang-tidy, which takes longer than the build itself.
mapfile -t files < <(sources '*.c' '*.cc')
name='every file'
if ! is_full && ! is_requested; then
  mapfile -t files < <(git ls-files --modified --others --exclude-standard 2>/dev/null |
    grep -Fx -f <(printf '%s\n' "${files[@]}"))
  name='modified files only; --full lints all'
  if ((${#files[@]} == 0)); then
    skip clang-tidy 'no modified file; --full lints all'
    return
  fi
fi
need_packages clang-tidy-19
need_build build.ninja

lint() {
  # The build's commands, less the options that only GCC knows.
  mkdir -p "$BUILD/tidy"
  sed -E 's/ -f(no-tree-loop-distribute-patterns|no-tree-slp-vectorize|vect-cost-model=dynamic)//g' \
    "$BUILD/compile_commands.json" >"$BUILD/tidy/compile_commands.json"
  printf '%s\n' "$@" | xargs -n 1 -P "${JOBS:-$(nproc)}" \
    clang-tidy-19 --quiet -p "$BUILD/tidy" --extra-arg=-fno-caret-diagnostics
}
step "clang-tidy, $name" lint "${files[@]}"
