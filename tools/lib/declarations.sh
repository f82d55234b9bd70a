# shellcheck shell=bash disable=SC2034
# What is derived from corepin.h and committed. Source it after install.sh.

RUST_DECLARATIONS=bindings/rust/corepin-sys/src/declarations.rs
# Debian's bindgen loads libclang, but does not depend on it.
DECLARATION_PACKAGES=(abigail-tools bindgen libclang1-19 libclang-common-19-dev python3)

rust_declarations() {
  bindgen capi/include/corepin.h --allowlist-function 'corepin_.*' --allowlist-type 'corepin_.*' \
    --allowlist-var 'COREPIN_.*' --use-core --ctypes-prefix ::core::ffi --size_t-is-usize \
    --with-derive-default --no-prepend-enum-name --no-layout-tests --no-doc-comments \
    --no-rustfmt-bindings --disable-header-comment \
    --raw-line '// Generated from corepin.h by tools/update-abi.' | rustfmt --edition 2021
}

# abi check|update
abi() {
  python3 tools/lib/abi.py "$1" capi/include/corepin.h "$BUILD/capi/libcorepin.so" tests/abi/corepin.abi
}
