# shellcheck shell=bash
# The C ABI against its committed description, and the bindings against the header.
source tools/lib/declarations.sh
need_packages "${DECLARATION_PACKAGES[@]}"
need_python
need_rust
need_build capi/libcorepin.so.1.0.0

declared() { grep -oP '^COREPIN_API [^(]*?\K\w+(?=\()' capi/include/corepin.h | sort; }

exported() {
  nm --dynamic --defined-only "$BUILD/capi/libcorepin.so" | grep -oP ' [^A] \K\w+' | sort |
    diff <(declared) -
}

# Lists the header's functions that the files under a folder never name.
calls_everything() {
  diff /dev/null <(comm -23 <(declared) <(grep -rhoE 'corepin_\w+' "$1" | sort -u))
}

same_declarations() { rust_declarations | diff "$RUST_DECLARATIONS" -; }

step 'compatible with tests/abi/corepin.abi' abi check
step 'exports are what the header declares' exported
step 'Rust declarations are as tools/update-abi writes them' same_declarations
step 'Rust covers the header' calls_everything bindings/rust/corepin/src
step 'Python covers the header' calls_everything bindings/python/native
if is_full || is_requested; then
  step 'the check itself' python3 -B -m pytest -q -p no:cacheprovider tests/abi
fi
