package corepin

// #include "bridge.h"
import "C"

import (
	"strings"
	"unsafe"
)

// arena holds C copies of Go values for one call that is not hot.
type arena []unsafe.Pointer

// copyTo gives nil for no values. They must hold no Go pointer.
func copyTo[T any](a *arena, values []T) *T {
	if len(values) == 0 {
		return nil
	}
	pointer := C.CBytes(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0])))
	*a = append(*a, pointer)
	return (*T)(pointer)
}

func (a *arena) text(text string) C.corepin_text {
	return C.corepin_text{data: (*C.char)(unsafe.Pointer(copyTo(a, []byte(text)))), length: C.size_t(len(text))}
}

// path gives nil for an empty path. The caller has used checkPaths.
func (a *arena) path(path string) *C.char {
	if path == "" {
		return nil
	}
	return a.text(path + "\x00").data
}

func (a *arena) cpus(cpus CPUSet) C.corepin_cpus {
	if cpus.IsEmpty() {
		return C.corepin_cpus{}
	}
	words := cpus.Words()
	return C.corepin_cpus{words: (*C.uint64_t)(copyTo(a, words)), word_count: C.size_t(len(words))}
}

func (a *arena) free() {
	for _, pointer := range *a {
		C.free(pointer)
	}
}

// checkPaths refuses a path that C would cut short.
func checkPaths(paths ...string) error {
	for _, path := range paths {
		if strings.ContainsRune(path, 0) {
			return invalid("the path %q contains a NUL byte", path)
		}
	}
	return nil
}
