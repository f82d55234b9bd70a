// Command go times the Go binding on a workload that bench/run wrote.
//
// For each round it prints the mean nanoseconds a pair, or with -heap the heap allocations a pair.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"corepin.invalid/corepin"
)

// A step allocates `count` CPUs, or releases the name if that is 0.
type step struct {
	name  string
	count int
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func readTrace(path string) (steps []step) {
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		count, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		steps = append(steps, step{name, must(strconv.Atoi(count))})
	}
	return steps
}

// play makes `pairs` allocations and the releases before each, and returns the steps left.
func play(engine *corepin.Engine, steps []step, pairs int) []step {
	for ; pairs > 0; steps = steps[1:] {
		var err error
		if step := &steps[0]; step.count == 0 {
			err = engine.Release(step.name)
		} else {
			_, err = engine.Allocate(step.name, step.count)
			pairs--
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	return steps
}

func main() {
	heap := flag.Bool("heap", false, "count heap allocations in place of time")
	flag.Parse()
	if flag.NArg() != 3 {
		log.Fatal("usage: go [-heap] WORKLOAD ROUNDS PAIRS")
	}
	folder, rounds, pairs := flag.Arg(0), must(strconv.Atoi(flag.Arg(1))), must(strconv.Atoi(flag.Arg(2)))
	steps := readTrace(filepath.Join(folder, "trace.txt"))
	engine := must(corepin.Open(corepin.Options{
		Topology: filepath.Join(folder, "topology.csv"),
		Config:   filepath.Join(folder, "kubelet.json"),
	}))
	defer engine.Close()
	for steps[0].count != 0 {
		steps = play(engine, steps, 1)
	}
	runtime.GC() // of what reading the trace left
	for range rounds {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		start := time.Now()
		steps = play(engine, steps, pairs)
		total := float64(time.Since(start))
		if runtime.ReadMemStats(&after); *heap {
			total = float64(after.Mallocs - before.Mallocs)
		}
		fmt.Println(total / float64(pairs))
	}
}
