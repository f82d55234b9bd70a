#!/usr/bin/env bash
# Usage: rust.sh BUILD [path]. Builds a program on the crates: from a git URL or a path, and from
# their packages, each with a library of its own, and then with an installed one.
build=$(realpath "$1")
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
commit_sources
export CARGO_TARGET_DIR=$SCRATCH/target CARGO_BUILD_JOBS=${JOBS:-$(nproc)}

cargo new --quiet --vcs none program
cat >program/src/main.rs <<'RUST'
fn main() -> corepin::Result<()> {
    let state = std::env::args().nth(1).unwrap();
    let node = corepin::Options::new().topology("node.csv").config("kubelet.yaml").state_dir(state);
    node.open()?.allocate("worker", 2)?.keep();
    assert_eq!(node.open()?.allocations()?["worker"].cpus, [1, 9].into());
    Ok(())
}
RUST
cp program/Cargo.toml bare.toml

# depend_on LINE...
depend_on() {
  rm -f program/Cargo.lock
  { cat bare.toml && printf '%s\n' "$@"; } >program/Cargo.toml
}
main_job() { cargo run --quiet --manifest-path program/Cargo.toml "$(mktemp -d -p .)"; }
links_shared() { [[ $(readelf --dynamic target/debug/program) == *libcorepin.so.1* ]]; }

crates=$REPOSITORY/bindings/rust
if [[ ${2-} == path ]]; then
  depend_on "corepin = { path = \"$crates/corepin\" }"
else
  depend_on "corepin = { git = \"file://$REPOSITORY\" }"
fi
hide_library liburing
PKG_CONFIG_LIBDIR=$SCRATCH/without-liburing fails_naming 'install the packages liburing-dev' main_job
COREPIN_NO_PKG_CONFIG=1 main_job
links_shared && exit 1

cargo package --quiet --no-verify --manifest-path "$crates/corepin-sys/Cargo.toml"
cargo package --quiet --no-verify --allow-dirty --manifest-path "$crates/corepin/Cargo.toml" \
  --config "patch.crates-io.corepin-sys.path='$crates/corepin-sys'"
rm -rf "$REPOSITORY"
mkdir safe sys
tar -xf target/package/corepin-[0-9]*.crate -C safe --strip-components 1
tar -xf target/package/corepin-sys-*.crate -C sys --strip-components 1
depend_on 'corepin = { path = "../safe" }' '[patch.crates-io]' 'corepin-sys = { path = "../sys" }'
COREPIN_NO_PKG_CONFIG=1 main_job
links_shared && exit 1

install_library "$build"
main_job
links_shared
