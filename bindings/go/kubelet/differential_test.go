package kubelet_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"corepin.invalid/corepin"
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/kubelet/cm/topologymanager"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/utils/cpuset"
)

const eventsPerMachine = 100

var (
	events    = flag.Int("events", 5000, "events in the differential test")
	firstSeed = flag.Uint64("seed", 1, "of the differential test's first machine")
)

func randomSetup(random *rand.Rand) setup {
	cells := pick(random, [2]int{1, 1}, [2]int{2, 2}, [2]int{2, 2}, [2]int{1, 2}, [2]int{2, 4}, [2]int{2, 4},
		[2]int{4, 4}, [2]int{2, 1}, [2]int{4, 2}, [2]int{3, 3}, [2]int{2, 6})
	cores := pick(random, 3, 4, 4, 6, 8)
	s := setup{
		shape: shape{sockets: cells[0], nodes: cells[1], cores: cores, threads: pick(random, 1, 2, 2, 2, 4),
			coresPerL3: cores, adjacentSiblings: random.IntN(2) == 0,
			nodeStride: pick(random, 1, 1, 1, 3), memoryOnlyNode: random.IntN(6) == 0},
		options: map[string]string{},
		policy: pick(random, topologymanager.PolicyNone, topologymanager.PolicyBestEffort,
			topologymanager.PolicyRestricted, topologymanager.PolicySingleNumaNode),
		scope:        pick(random, topologymanager.ContainerTopologyScope, topologymanager.PodTopologyScope),
		closestNodes: random.IntN(3) == 0,
		podLevelGate: random.IntN(2) == 0,
	}
	if cores%2 == 0 {
		s.coresPerL3 = pick(random, cores, cores/2, 2)
	}
	switch random.IntN(3) {
	case 0:
		s.reservedCount = pick(random, 1, 2, s.threads)
	case 1:
		s.reserved = random.Perm(s.cpus())[:1+random.IntN(2)]
	case 2:
		s.reserved = s.machine().Topology[0].Cores[0].Threads
	}
	// Illegal combinations are drawn too, and both sides must refuse them.
	for _, option := range []string{"full-pcpus-only", "strict-cpu-reservation", "distribute-cpus-across-numa",
		"distribute-cpus-across-cores", "prefer-align-cpus-by-uncorecache", "align-by-socket"} {
		if random.IntN(4) == 0 {
			s.options[option] = "true"
		}
	}
	return s
}

// A duel gives the same events to kubelet's policy and to corepin's.
type duel struct {
	t       *testing.T
	random  *rand.Rand
	setup   setup
	hosts   map[build]*host
	folders map[build]string
	running []*v1.Pod
	tally   map[string]int
	// around, if set, makes each side's admission.
	around func(b build, admit func())
}

// newDuel returns nil for a configuration that both sides refuse.
func newDuel(t *testing.T, seed uint64, tally map[string]int) *duel {
	random := rand.New(rand.NewPCG(seed, 0))
	d := &duel{t: t, random: random, setup: randomSetup(random), tally: tally,
		folders: map[build]string{stock: t.TempDir(), fork: t.TempDir()}}
	theirs, theirErr := boot(stock, d.setup, d.folders[stock])
	ours, ourErr := boot(fork, d.setup, d.folders[fork])
	if (theirErr == nil) != (ourErr == nil) {
		t.Fatalf("%+v\nkubelet: %v\ncorepin: %v", d.setup, theirErr, ourErr)
	}
	if theirErr != nil {
		tally["configuration refused by both"]++
		return nil
	}
	d.hosts = map[build]*host{stock: theirs, fork: ours}
	t.Cleanup(func() { d.hosts[fork].stop() })
	d.same("allocatable CPUs", func(h *host) string { return h.GetAllocatableCPUs(h.state).String() })
	return d
}

func (d *duel) same(what string, read func(*host) string) {
	d.t.Helper()
	if theirs, ours := read(d.hosts[stock]), read(d.hosts[fork]); theirs != ours {
		d.t.Fatalf("%s differ under %+v\nkubelet:\n%s\ncorepin:\n%s", what, d.setup, theirs, ours)
	}
}

func (d *duel) sameState(after string) {
	d.t.Helper()
	d.same("states after "+after, func(h *host) string { return dump(h.state) })
}

func (d *duel) step(uid string) {
	crowded := d.hosts[stock].state.GetDefaultCPUSet().Size() < d.setup.cpus()/8
	switch roll := d.random.IntN(100); {
	case roll < 3:
		d.restart()
	case len(d.running) > 0 && (roll < 35 || roll < 70 && crowded):
		d.remove()
	default:
		d.admit(randomPod(d.random, uid, d.setup))
	}
}

func describe(pod *v1.Pod) string {
	text := fmt.Sprintf("%s device=%q class=%q", pod.UID, pod.Annotations[deviceName], pod.Status.QOSClass)
	if own := pod.Spec.Resources; own != nil {
		text += fmt.Sprintf(" pod=%s/%s", own.Requests.Cpu(), own.Limits.Cpu())
	}
	for _, c := range containersOf(pod) {
		text += fmt.Sprintf(" %s=%s/%s", c.Name, c.Resources.Requests.Cpu(), c.Resources.Limits.Cpu())
		if c.RestartPolicy != nil {
			text += "(sidecar)"
		}
	}
	return text
}

// admit reports whether the two sides agreed.
func (d *duel) admit(pod *v1.Pod) bool {
	before := dump(d.hosts[stock].state)
	results := map[*host]lifecycle.PodAdmitResult{}
	for b, h := range d.hosts {
		admit := func() { results[h] = h.admit(pod) }
		if d.around == nil {
			admit()
		} else {
			d.around(b, admit)
		}
	}
	answer := func(h *host) string {
		return fmt.Sprintf("admitted %t %s\nhints %s\n%s", results[h].Admit, results[h].Reason, h.hints, dump(h.state))
	}
	theirs, ours := d.hosts[stock], d.hosts[fork]
	agreed := answer(theirs) == answer(ours)
	if agreed {
		d.tally[cmp.Or(results[ours].Reason, "admitted")]++
	} else if difference := d.documentedDifference(pod, results[ours]); difference != "" {
		d.tally["differs: "+difference]++
	} else {
		d.same(fmt.Sprintf("from\n%s\nwith %s (%q, %q)\nanswers", before, describe(pod), results[theirs].Message, results[ours].Message), answer)
	}
	if agreed && results[ours].Admit {
		d.running = append(d.running, pod)
		return true
	}
	for _, h := range d.hosts {
		h.remove(pod)
	}
	d.sameState("clearing " + describe(pod))
	return agreed
}

// documentedDifference names the guarantee that kubelet's answer breaks, if it does.
func (d *duel) documentedDifference(pod *v1.Pod, ours lifecycle.PodAdmitResult) string {
	h := d.hosts[stock]
	if h.state.GetDefaultCPUSet().IsEmpty() && ours.Reason == corepin.MinSharedCPUs.Error() {
		return "kubelet empties the shared pool"
	}
	if d.setup.options["full-pcpus-only"] == "" {
		return ""
	}
	splitsACore := func(cpus cpuset.CPUSet) bool {
		return !cpus.Equals(h.topology.CPUDetails.CPUsInCores(h.topology.CPUDetails.KeepOnly(cpus).Cores().List()...))
	}
	for _, cpus := range h.state.GetCPUAssignments()[string(pod.UID)] {
		if splitsACore(cpus) {
			return "kubelet splits a core under full-pcpus-only"
		}
	}
	// Later hints may differ because of the first that do.
	for i, theirs := range h.hints[:min(len(h.hints), len(d.hosts[fork].hints))] {
		if ours := d.hosts[fork].hints[i]; !slices.Equal(ours, theirs) {
			invented := slices.ContainsFunc(ours, func(hint string) bool { return !slices.Contains(theirs, hint) })
			if invented || !splitsACore(h.GetAllocatableCPUs(h.state)) {
				break
			}
			return "kubelet's hints count half-reserved cores under full-pcpus-only"
		}
	}
	return ""
}

func (d *duel) remove() {
	index := d.random.IntN(len(d.running))
	pod := d.running[index]
	d.running = slices.Delete(d.running, index, index+1)
	containers := containersOf(pod)
	for _, i := range d.random.Perm(len(containers)) {
		for _, h := range d.hosts {
			must(0, h.RemoveContainer(silent, h.state, string(pod.UID), containers[i].Name))
		}
		d.sameState("removing " + containers[i].Name + " of " + describe(pod))
	}
	d.tally["removed"]++
}

// restart starts both sides again, half of the time each on the folder that the other leaves:
// kubelet reads corepin's export, and corepin adopts kubelet's file over its own older state.
func (d *duel) restart() {
	before := dump(d.hosts[stock].state)
	d.hosts[fork].stop()
	if d.random.IntN(2) == 0 {
		d.folders[stock], d.folders[fork] = d.folders[fork], d.folders[stock]
		d.tally["restarted on the other's files"]++
	} else {
		d.tally["restarted"]++
	}
	for b, folder := range d.folders {
		h, err := boot(b, d.setup, folder)
		if err != nil {
			d.t.Fatalf("restarting under %+v (corepin: %t): %v\n%s", d.setup, b, err, before)
		}
		d.hosts[b] = h
	}
	// Kubelet admits running pods again. Its own policy may refuse them or give them a second set
	// of CPUs, so here only corepin is asked, and it must leave each where it is.
	for _, pod := range d.running {
		if result := d.hosts[fork].admit(pod); !result.Admit {
			d.t.Fatalf("after a restart under %+v\n%s\n%s is refused: %s\nhints %s", d.setup, before, describe(pod), result.Message, d.hosts[fork].hints)
		}
	}
	d.sameState("a restart")
	if after := dump(d.hosts[fork].state); after != before {
		d.t.Fatalf("a restart changed\n%s\ninto\n%s", before, after)
	}
}

func TestSameAnswersAsKubelet(t *testing.T) {
	tally, played := map[string]int{}, 0
	for seed := *firstSeed; played < *events; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			if d := newDuel(t, seed, tally); d != nil {
				played += eventsPerMachine
				for event := range eventsPerMachine {
					d.step(fmt.Sprint("pod-", event))
				}
			}
		})
		if t.Failed() {
			return
		}
	}
	differences := 0
	for _, outcome := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%7d %s", tally[outcome], outcome)
		if strings.HasPrefix(outcome, "differs") {
			differences += tally[outcome]
		}
	}
	if differences*20 > played && played >= 5000 {
		t.Errorf("%d of %d events were excused as documented differences", differences, played)
	}
	for _, outcome := range []string{"admitted", "removed", "restarted", "restarted on the other's files",
		"TopologyAffinityError", "SMTAlignmentError", "UnexpectedAdmissionError"} {
		if tally[outcome] == 0 && played >= 5000 {
			t.Errorf("no event ended as %q", outcome)
		}
	}
}
