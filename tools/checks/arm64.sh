# shellcheck shell=bash
# Meson's tests, cross-compiled for arm64 and run under qemu-user, less the suite "native".
if ! is_full && ! is_requested; then
  skip tests 'needs --full'
  return
elif [[ $(uname -m) != x86_64 ]]; then
  skip tests 'cross-compiles from x86-64'
  return
fi
need_packages ccache g++ g++-aarch64-linux-gnu meson ninja-build pkg-config qemu-user
sysroot=$TOOLCHAINS/arm64
step libraries unpack_packages "$sysroot" bookworm arm64 "${BUILD_LIBRARIES[@]}" libgmock-dev \
  libgtest-dev
stop_if_failed
# An absolute link would lead out of the folder, to this machine's own libraries.
find "$sysroot" -lname '/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done

cat >"$sysroot.ini" <<EOF
[binaries]
c = ['ccache', 'aarch64-linux-gnu-gcc', '--sysroot=$sysroot']
cpp = ['ccache', 'aarch64-linux-gnu-g++', '--sysroot=$sysroot']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '$sysroot']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig', '$sysroot/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
EOF

cross_compile() {
  [[ -f $BUILD-arm64/build.ninja ]] ||
    configure "$BUILD-arm64" --cross-file "$sysroot.ini" -Dtests=true
  compile "$BUILD-arm64"
}
step build cross_compile
stop_if_failed
# Otherwise qemu-user can hang in a child that a program with threads has forked.
export G_SLICE=always-malloc
step tests meson test -C "$BUILD-arm64" --no-rebuild --print-errorlogs --timeout-multiplier 20 \
  --no-suite native --no-suite slow
