//go:build !corepin_static

package corepin

// #cgo pkg-config: corepin
import "C"
