# shellcheck shell=bash
# run, enforce and audit on a real kernel, in an emulated guest. Only with --full, or when named.
if ! is_full && ! is_requested; then
  skip 'end to end' 'run tools/check guest'
elif [[ $(uname -m) != x86_64 ]]; then
  skip 'end to end' 'the guest runs x86-64 programs'
else
  need_packages busybox-static cpio e2fsprogs kmod python3 qemu-system-x86 xz-utils
  need_build tools/corepin tests/guest/admit
  # The kernel is downloaded, not installed, which takes package lists that are up to date.
  fetch_kernel() { (cd tests/guest && python3 -B -c 'import guest; guest.fetch_kernel()'); }
  fetch_or_update() { fetch_kernel || { apt_get update || true; fetch_kernel; }; }
  step kernel fetch_or_update
  stop_if_failed
  step 'end to end' timeout 1800 python3 -B tests/guest/node_test.py "$BUILD"
fi
