package corepin

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
)

const (
	wordBits  = 64
	wordBytes = 8
	lowWords  = 16 // as in the kernel's cpu_set_t
)

// CPUSet is an immutable set of CPUs by kernel number. The zero value is empty, and == compares
// sets. One with no CPU above 1,023 needs no heap.
type CPUSet struct {
	low  [lowWords]uint64
	high string // any further words, little-endian, the last of them not zero
}

// NewCPUSet returns the set of these CPUs. It panics on a number outside 0 to 8,191.
func NewCPUSet(cpus ...int) CPUSet {
	var words [maxWords]uint64
	for _, cpu := range cpus {
		if cpu < 0 || cpu >= maxWords*wordBits {
			panic(fmt.Sprintf("corepin: CPU %d is outside 0 to %d", cpu, maxWords*wordBits-1))
		}
		words[cpu/wordBits] |= 1 << (cpu % wordBits)
	}
	return cpuSetOfWords(words[:])
}

func cpuSetOfWords(words []uint64) (set CPUSet) {
	words = words[copy(set.low[:], words):]
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	if len(words) > 0 {
		high := make([]byte, 0, len(words)*wordBytes)
		for _, word := range words {
			high = binary.LittleEndian.AppendUint64(high, word)
		}
		set.high = string(high)
	}
	return set
}

func (s *CPUSet) wordCount() int { return lowWords + len(s.high)/wordBytes }

func (s *CPUSet) word(index int) uint64 {
	switch {
	case index < lowWords:
		return s.low[index]
	case index < s.wordCount():
		return binary.LittleEndian.Uint64([]byte(s.high[(index-lowWords)*wordBytes:][:wordBytes]))
	}
	return 0
}

// words avoids a copy where it can; the result must not be changed.
func (s *CPUSet) words() []uint64 {
	if s.high == "" {
		return s.low[:]
	}
	return s.Words()
}

// Words returns the set as a bitmap of at least 1,024 bits, laid out for sched_setaffinity.
func (s CPUSet) Words() []uint64 {
	words := make([]uint64, s.wordCount())
	for i := range words {
		words[i] = s.word(i)
	}
	return words
}

// IsEmpty reports whether the set has no CPU.
func (s CPUSet) IsEmpty() bool { return s == CPUSet{} }

// Contains reports whether the set has this CPU.
func (s CPUSet) Contains(cpu int) bool {
	return cpu >= 0 && s.word(cpu/wordBits)>>(cpu%wordBits)&1 != 0
}

// Len returns the number of CPUs.
func (s CPUSet) Len() int { return s.Overlap(s) }

// Overlap returns the number of CPUs that both sets have.
func (s CPUSet) Overlap(other CPUSet) int {
	count := 0
	for i := range s.low {
		count += bits.OnesCount64(s.low[i] & other.low[i])
	}
	for i := range min(len(s.high), len(other.high)) {
		count += bits.OnesCount8(s.high[i] & other.high[i])
	}
	return count
}

// All yields the CPUs in ascending order.
func (s CPUSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range s.wordCount() {
			for word := s.word(i); word != 0; word &= word - 1 {
				if !yield(i*wordBits + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// List returns the CPUs in ascending order.
func (s CPUSet) List() []int { return slices.AppendSeq(make([]int, 0, s.Len()), s.All()) }

// String returns the kernel's list form, such as "1-3,8".
func (s CPUSet) String() string {
	var text []byte
	for cpu := range s.All() {
		switch {
		case !s.Contains(cpu - 1):
			if len(text) > 0 {
				text = append(text, ',')
			}
		case !s.Contains(cpu + 1):
			text = append(text, '-')
		default:
			continue
		}
		text = strconv.AppendInt(text, int64(cpu), 10)
	}
	return string(text)
}

// MarshalText gives the list form to encoders and loggers.
func (s CPUSet) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
