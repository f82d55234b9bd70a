package corepin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"corepin.invalid/corepin"
)

const scenarioFolder = "../../tests/scenarios"

func input(name string) string {
	if name == "" {
		return ""
	}
	return filepath.Join(scenarioFolder, "inputs", name)
}

type step struct {
	where, command string
	args           arguments
	want           facts
}

func pairsOf(words []string) map[string]string {
	pairs := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		pairs[key] = value
	}
	return pairs
}

func readSteps(t *testing.T, path string) (steps []step) {
	for i, line := range strings.Split(readFile(t, path), "\n") {
		call, answer, _ := strings.Cut(line, " -> ")
		if words := strings.Fields(call); len(words) > 0 && !strings.HasPrefix(call, "#") {
			want := pairsOf(strings.Fields("status=ok " + answer))
			steps = append(steps, step{fmt.Sprintf("%s:%d", filepath.Base(path), i+1), words[0], pairsOf(words[1:]), want})
		}
	}
	return steps
}

// A player replays one scenario.
type player struct {
	t          *testing.T
	pods       map[string]*corepin.Pod
	stateDir   string
	engine     *corepin.Engine
	nodeIDs    []int
	remembered uint64
}

func (p *player) replay(steps []step) {
	defer p.closeEngine()
	for i := 0; i < len(steps); i++ {
		if steps[i].command != "parallel" {
			if !p.check(steps[i]) {
				return
			}
			continue
		}
		rounds, threads := steps[i].args.number("rounds"), map[string][]step{}
		for i++; steps[i].command != "end"; i++ {
			thread := steps[i].args["thread"]
			threads[thread] = append(threads[thread], steps[i])
		}
		together(len(threads), func(thread int) {
			for range rounds {
				for _, step := range threads[fmt.Sprint(thread)] {
					if !p.check(step) {
						return
					}
				}
			}
		})
	}
}

func (p *player) check(step step) bool {
	got, err := p.call(step.command, step.args)
	if err != nil {
		got = failureFacts(err)
	} else {
		got["status"] = "ok"
	}
	for fact, want := range step.want {
		if value, ok := got[fact]; !ok || value != want {
			p.t.Errorf("%s: %s is %q, want %q (error: %v)", step.where, fact, value, want, err)
			return false
		}
	}
	return true
}

func (p *player) closeEngine() {
	if p.engine != nil {
		if err := p.engine.Close(); err != nil {
			p.t.Error(err)
		}
	}
}

func together(count int, work func(int)) {
	var group sync.WaitGroup
	for i := range count {
		group.Add(1)
		go func() {
			defer group.Done()
			work(i)
		}()
	}
	group.Wait()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestScenarios(t *testing.T) {
	manifests, err := corepin.ReadManifests(readFile(t, input("pods.yaml")))
	paths, _ := filepath.Glob(filepath.Join(scenarioFolder, "*.scenario"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%d scenarios; pods: %v", len(paths), err)
	}
	pods := map[string]*corepin.Pod{}
	for _, pod := range manifests {
		pods[pod.Name] = &pod
	}
	for _, path := range paths {
		for _, players := range []int{1, 8} {
			t.Run(fmt.Sprint(filepath.Base(path), "/", players), func(t *testing.T) {
				steps := readSteps(t, path)
				together(players, func(int) { (&player{t: t, pods: pods, stateDir: t.TempDir()}).replay(steps) })
			})
		}
	}
}
