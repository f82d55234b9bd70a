package corepin_test

import (
	"slices"
	"testing"

	"corepin.invalid/corepin"
)

func TestCPUSet(t *testing.T) {
	for text, cpus := range map[string][]int{
		"":               {},
		"0":              {0},
		"0-1,3,5-7":      {0, 1, 3, 5, 6, 7},
		"63-64":          {63, 64},
		"2,1022-1025":    {2, 1022, 1023, 1024, 1025},
		"1100,8190-8191": {1100, 8190, 8191},
	} {
		set := corepin.NewCPUSet(cpus...)
		if set.String() != text || !slices.Equal(set.List(), cpus) || set.Len() != len(cpus) || set.IsEmpty() != (text == "") {
			t.Errorf("%q: %q, %v, %d", text, set, set.List(), set.Len())
		}
		for cpu := -1; cpu <= 8192; cpu++ {
			if set.Contains(cpu) != slices.Contains(cpus, cpu) {
				t.Errorf("%q: wrong about CPU %d", text, cpu)
			}
		}
		if more := corepin.NewCPUSet(append(cpus, 4000)...); set != corepin.NewCPUSet(set.List()...) || set == more || more.Overlap(set) != len(cpus) {
			t.Errorf("%q compares wrongly", text)
		}
	}
	if words := corepin.NewCPUSet(1, 65, 1024).Words(); len(words) != 17 || words[0] != 2 || words[1] != 2 || words[16] != 1 {
		t.Errorf("words %v", words)
	}
}
