# shellcheck shell=bash
# Recorded kubelet answers, replayed through `corepin plan` when they lie beside the repository.
runner=../shared/conformance/run.py
if [[ ! -f $runner ]]; then
  skip cases "no $runner"
  return
fi
need_build tools/corepin
step cases python3 -B "$runner" "$BUILD/tools/corepin"
