# shellcheck shell=bash
# Installs into scratch folders as a user would, and runs the main job from there.
need_packages libudev-dev # named by hwloc for static links, though libhwloc-dev does not bring it
need_build
step 'C and C++' tests/install/c.sh "$BUILD"
if ! is_full && ! is_requested; then
  skip 'Python and Rust' 'needs --full'
  return
fi
need_packages git python3-venv
need_rust
step Python tests/install/python.sh
# Debian 12's cargo is linked with a libgit2 too old for it, and can clone no repository at all.
if [[ $(cargo --version --verbose) == *'libgit2: 1.5.'* ]]; then
  skip 'Rust from a git URL' 'this cargo cannot clone'
  step 'Rust from a path' tests/install/rust.sh "$BUILD" path
else
  step Rust tests/install/rust.sh "$BUILD"
fi
