package corepin

import (
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	laneBits   = 5
	laneBytes  = 128 // two cache lines, because processors fetch them in pairs
	closedMark = 1 << 62
)

// gate counts the calls in flight, so that closing can wait for them and turn later ones away.
// A call never waits here. The count is spread over lanes: one counter would make every CPU that
// calls the engine fight for one cache line.
type gate struct {
	lanes [1 << laneBits]lane
}

type lane struct {
	_     [laneBytes - 16]byte
	calls atomic.Uint64 // plus closedMark
	seat  atomic.Uint64 // 1 while a call has it, in place of being counted
}

func (g *gate) ownLane() *lane {
	// Goroutines have stacks of their own, so the address of a local tells them apart.
	var local byte
	const goldenRatio = 0x9e3779b97f4a7c15
	return &g.lanes[uint64(uintptr(unsafe.Pointer(&local))>>11)*goldenRatio>>(64-laneBits)]
}

// enter returns nil once the gate is closed; otherwise the lane, for leave.
func (g *gate) enter() *lane {
	l := g.ownLane()
	if l.calls.Add(1) >= closedMark {
		l.leave()
		return nil
	}
	return l
}

// sit is a cheaper enter, which returns nil also if the lane's seat is taken. The caller leaves by
// storing 0 from C: a release store needs no locked instruction, but Go has none.
func (g *gate) sit() unsafe.Pointer {
	l := g.ownLane()
	if !l.seat.CompareAndSwap(0, 1) {
		return nil
	}
	// After the swap, as close looks at the seat after its mark: one of the two sees the other.
	if l.calls.Load() >= closedMark {
		l.seat.Store(0)
		return nil
	}
	return unsafe.Pointer(&l.seat)
}

func (l *lane) leave() { l.calls.Add(^uint64(0)) }

// close returns when no call is in flight. It is called once.
func (g *gate) close() {
	for i := range g.lanes {
		g.lanes[i].calls.Add(closedMark)
	}
	for i := range g.lanes {
		for g.lanes[i].calls.Load() != closedMark || g.lanes[i].seat.Load() != 0 {
			time.Sleep(50 * time.Microsecond)
		}
	}
}
