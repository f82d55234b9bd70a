# shellcheck shell=bash
# The tests that Meson knows. Those in its suite "slow" wait for --full.
need_build

run_tests() { meson test -C "$BUILD" --no-rebuild --print-errorlogs --timeout-multiplier 4 "$@"; }
if is_full; then
  step tests run_tests
else
  step tests run_tests --no-suite slow
fi
