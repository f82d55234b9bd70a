package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	cadvisor "github.com/google/cadvisor/info/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const containerName = "main"

// A pair is one allocation and the releases before it.
type pair struct {
	releases []string
	pod      *v1.Pod
}

// The fields of a KubeletConfiguration that workloads set.
type config struct {
	CPUManagerPolicyOptions      map[string]string
	ReservedSystemCPUs           string
	TopologyManagerPolicy        string
	TopologyManagerPolicyOptions map[string]string
}

// A workload is a folder that bench/frame/workloads.py wrote.
type workload struct {
	machine cadvisor.MachineInfo
	config  config
	fill    []pair
	pairs   []pair
}

func readWorkload(folder string, pairs int) (*workload, error) {
	work := &workload{}
	text, err := os.ReadFile(filepath.Join(folder, "kubelet.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &work.config); err != nil {
		return nil, fmt.Errorf("kubelet.json: %w", err)
	}
	if err := work.readMachine(filepath.Join(folder, "topology.csv")); err != nil {
		return nil, fmt.Errorf("topology.csv: %w", err)
	}
	if err := work.readTrace(filepath.Join(folder, "trace.txt"), pairs); err != nil {
		return nil, fmt.Errorf("trace.txt: %w", err)
	}
	return work, nil
}

// readMachine describes the machine as cAdvisor would to kubelet.
func (w *workload) readMachine(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		return err
	}
	machine := &w.machine
	for _, row := range rows {
		var cpu, core, socket, node, l3 int
		if _, err := fmt.Sscan(strings.Join(row, " "), &cpu, &core, &socket, &node, &l3); err != nil {
			return err
		}
		machine.NumCores++ // cAdvisor's name for hardware threads
		machine.NumSockets = max(machine.NumSockets, socket+1)
		for len(machine.Topology) <= node {
			machine.Topology = append(machine.Topology, cadvisor.Node{Id: len(machine.Topology)})
		}
		cores := &machine.Topology[node].Cores
		index := slices.IndexFunc(*cores, func(c cadvisor.Core) bool { return c.Id == core })
		if index < 0 {
			index = len(*cores)
			caches := []cadvisor.Cache{{Id: l3, Level: 3}}
			*cores = append(*cores, cadvisor.Core{Id: core, SocketID: socket, UncoreCaches: caches})
		}
		(*cores)[index].Threads = append((*cores)[index].Threads, cpu)
	}
	return nil
}

// readTrace stops after the pairs that will be played, so that the rest costs the collector nothing.
func (w *workload) readTrace(path string, pairs int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	var releases []string
	for len(w.pairs) < pairs {
		var count int64
		var name string
		if _, err := fmt.Fscanln(lines, &count, &name); err != nil {
			return fmt.Errorf("after %d pairs: %w", len(w.pairs), err)
		}
		switch {
		case count == 0:
			releases = append(releases, name)
		case len(releases) == 0 && len(w.pairs) == 0:
			w.fill = append(w.fill, pair{pod: guaranteedPod(name, count)})
		default:
			w.pairs = append(w.pairs, pair{releases, guaranteedPod(name, count)})
			releases = nil
		}
	}
	return nil
}

func guaranteedPod(name string, cpus int64) *v1.Pod {
	amounts := v1.ResourceList{
		v1.ResourceCPU:    *resource.NewQuantity(cpus, resource.DecimalSI),
		v1.ResourceMemory: *resource.NewQuantity(1<<30, resource.BinarySI),
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", UID: types.UID(name)},
		Spec: v1.PodSpec{Containers: []v1.Container{{
			Name:      containerName,
			Resources: v1.ResourceRequirements{Requests: amounts, Limits: amounts},
		}}},
		// The API server sets this, and it spares kubelet from working the class out.
		Status: v1.PodStatus{QOSClass: v1.PodQOSGuaranteed},
	}
}
