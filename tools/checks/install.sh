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
step Rust tests/install/rust.sh "$BUILD"
