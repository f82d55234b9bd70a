//go:build corepin_static

package corepin

// The archive comes first, so the shared library that pkg-config also names is not needed. The
// archive's own libraries are listed because `pkg-config --static` would ask for theirs too.

// #cgo LDFLAGS: -Wl,--as-needed -l:libcorepin.a -lstdc++ -lm
// #cgo pkg-config: corepin expat fmt hwloc liburing libxxhash yaml-0.1
import "C"
