# shellcheck shell=bash
# Meson's tests again under ASan with UBSan, and under TSan, less the suite "unsanitized".
if ! is_full && ! is_requested; then
  skip 'ASan, UBSan and TSan' 'needs --full'
  return
fi
need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1

# test_under FOLDER SANITIZERS
test_under() {
  configure "$1" -Dtests=true -Db_sanitize="$2" -Db_lundef=false -Doptimization=1 \
    -Dcpp_args='-g1 -D_GLIBCXX_ASSERTIONS'
  compile "$1"
  # GCC 12's sanitizers crash at start-up under the wider address randomization of newer kernels.
  local fixed_addresses=(setarch --addr-no-randomize)
  "${fixed_addresses[@]}" true || fixed_addresses=()
  "${fixed_addresses[@]}" meson test -C "$1" --no-rebuild --print-errorlogs \
    --timeout-multiplier 20 --no-suite unsanitized
}
step 'ASan and UBSan' test_under "$BUILD-asan" address,undefined
step TSan test_under "$BUILD-tsan" thread
