#!/usr/bin/env bash
# Installs the Python package from a git URL, and from a wheel built out of a source distribution.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
commit_sources
# The Meson that made the build folder writes the same commands, so the compiler cache has them.
MESON=$(command -v meson)
export MESON

main_job() {
  rm -rf state
  "$1/bin/python" - <<'PYTHON'
import importlib.resources
import corepin

with corepin.Engine("node.csv", "kubelet.yaml", "state") as engine:
    engine.allocate("worker", 2)
with corepin.Engine("node.csv", "kubelet.yaml", "state") as engine:
    assert engine.allocations()["worker"].cpus == {1, 9}
assert importlib.resources.files(corepin).joinpath("py.typed").is_file()
PYTHON
  "$1/bin/corepin" topology --topology node.csv
}

/usr/bin/python3 -m venv from-git
from-git/bin/pip install --quiet "git+file://$REPOSITORY"
main_job from-git

from-git/bin/pip install --quiet build
hide_library liburing
PKG_CONFIG_LIBDIR=$SCRATCH/without-liburing fails_naming liburing-dev \
  from-git/bin/pip install "$REPOSITORY"

from-git/bin/python -m build --outdir dist "$REPOSITORY"
rm -rf "$REPOSITORY"
/usr/bin/python3 -m venv --without-pip from-wheel
from-git/bin/pip --python from-wheel/bin/python install --quiet --no-index dist/corepin-*.whl
main_job from-wheel
