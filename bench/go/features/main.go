// Command features times each feature through the Go binding; frame/scenes.py says how it is run.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"

	"corepin.invalid/corepin"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// cpuNanoseconds includes the garbage collector's threads.
func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func report(feature string, use func()) {
	batch := func(uses int) int64 {
		start := cpuNanoseconds()
		for range uses {
			use()
		}
		return cpuNanoseconds() - start
	}
	uses := 1
	for batch(uses) < 1e7 {
		uses *= 2
	}
	fmt.Println(feature, float64(min(batch(uses), batch(uses), batch(uses)))/float64(uses))
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: features SCENE")
	}
	path := func(name string) string { return filepath.Join(os.Args[1], name) }
	options := corepin.Options{Topology: path("topology.csv"), Config: path("kubelet.json")}
	report("open", func() { check(must(corepin.Open(options)).Close()) })
	text := string(must(os.ReadFile(path("pods.json"))))
	report("read", func() { must(corepin.ReadManifests(text)) })

	engine := must(corepin.Open(options))
	defer engine.Close()
	for _, resident := range must(corepin.ReadManifests(text)) {
		must(engine.Admit(&resident, 0))
	}

	report("pair", func() {
		must(engine.Allocate("request", 1))
		check(engine.Release("request"))
	})
	must(engine.Allocate("request", 1))
	report("find", func() { must(engine.Find("request", "")) })
	report("resize", func() {
		must(engine.Resize("request", "", 2, 0))
		must(engine.Resize("request", "", 1, 0))
	})
	check(engine.Release("request"))

	pod := &must(corepin.ReadManifests(string(must(os.ReadFile(path("arrival.json"))))))[0]
	report("admit", func() {
		must(engine.Admit(pod, 0))
		check(engine.Release(pod.Name))
	})
	must(engine.Admit(pod, 0))
	report("find-pod", func() { must(engine.FindPod(pod.Name)) })
	check(engine.Release(pod.Name))
	report("hints", func() { must(engine.Hints(pod, 0)) })
	report("capacity", func() { must(engine.Capacity(corepin.AllNodes)) })

	report("snapshot", func() { must(engine.Snapshot()) })
	const file = "cpu_manager_state"
	report("export", func() { must(engine.ExportKubelet(file, 0)) })
	options.StateDir = "state"
	report("import", func() { must(corepin.ImportKubelet(options, corepin.Import{Path: file, DryRun: true})) })
	must(corepin.ImportKubelet(options, corepin.Import{Path: file}))
	options.Config = ""
	report("migrate", func() { must(corepin.PreviewOpen(options)) })
}
