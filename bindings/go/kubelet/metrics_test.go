package kubelet_test

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	basemetrics "k8s.io/component-base/metrics"
	"k8s.io/kubernetes/pkg/kubelet/metrics"
)

var registry = sync.OnceValue(func() basemetrics.KubeRegistry {
	registry := basemetrics.NewKubeRegistry()
	registry.MustRegister(metrics.CPUManagerPinningRequestsTotal, metrics.CPUManagerPinningErrorsTotal,
		metrics.CPUManagerSharedPoolSizeMilliCores, metrics.CPUManagerExclusiveCPUsAllocationCount,
		metrics.CPUManagerAllocationPerNUMA, metrics.ContainerAlignedComputeResources,
		metrics.ContainerAlignedComputeResourcesFailure, metrics.ResourceManagerAllocationsTotal,
		metrics.ResourceManagerAllocationErrorsTotal, metrics.ResourceManagerContainerAssignments)
	return registry
})

type series = map[string]float64

func gather() (counters, gauges series) {
	counters, gauges = series{}, series{}
	for _, family := range must(registry().Gather()) {
		for _, metric := range family.Metric {
			name := strings.TrimPrefix(family.GetName(), "kubelet_")
			for _, label := range metric.Label {
				name += " " + label.GetValue()
			}
			if metric.Counter != nil {
				counters[name] = metric.Counter.GetValue()
			} else {
				gauges[name] = metric.Gauge.GetValue()
			}
		}
	}
	return counters, gauges
}

func TestCountersMoveAsKubeletsDo(t *testing.T) {
	moved := map[string]bool{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d := newDuel(t, seed, map[string]int{})
			if d == nil {
				return
			}
			rises := map[build]series{}
			d.around = func(b build, admit func()) {
				before, _ := gather()
				admit()
				rises[b], _ = gather()
				for name := range rises[b] {
					if rises[b][name] -= before[name]; rises[b][name] == 0 {
						delete(rises[b], name)
					} else {
						moved[name] = true
					}
				}
			}
			for event := range 15 {
				pod := randomPod(d.random, fmt.Sprint("pod-", event), d.setup)
				if d.admit(pod) && !maps.Equal(rises[stock], rises[fork]) {
					t.Fatalf("%s under %+v\nkubelet: %v\ncorepin: %v", describe(pod), d.setup, rises[stock], rises[fork])
				}
				if len(d.running) > 2 {
					d.remove()
				}
			}
		})
	}
	for _, name := range []string{"cpu_manager_pinning_requests_total", "cpu_manager_pinning_errors_total",
		"container_aligned_compute_resources_count uncore_cache container", "resource_manager_allocations_total cpu pod"} {
		if !moved[name] {
			t.Errorf("%s never moved; these did: %v", name, moved)
		}
	}
}

func TestGaugesCountExclusiveCPUsAlone(t *testing.T) {
	gather()
	folder := t.TempDir()
	h := start(t, fork, small(telco), folder)
	expect := func(shared, first, second float64) {
		t.Helper()
		_, gauges := gather()
		for name, want := range (series{"shared_pool_size_millicores": shared, "exclusive_cpu_allocation_count": first + second,
			"allocation_per_numa 0": first, "allocation_per_numa 1": second}) {
			if got, ok := gauges["cpu_manager_"+name]; !ok || got != want {
				t.Errorf("%s is %v, want %v", name, got, want)
			}
		}
	}
	expect(10000, 0, 0)
	near, far := guaranteed("near", 2), guaranteed("far", 4)
	admitAll(t, h, near, far, withIsolated(newPod("poller", 0, 0), 2))
	expect(4000, 4, 2)
	h.remove(far)
	expect(8000, 2, 0)
	h.stop()
	metrics.CPUManagerExclusiveCPUsAllocationCount.Set(0)
	start(t, fork, small(telco), folder)
	expect(8000, 2, 0)
}
