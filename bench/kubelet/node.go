package main

import (
	"errors"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager/state"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager/topology"
	"k8s.io/kubernetes/pkg/kubelet/cm/topologymanager"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/utils/cpuset"
)

var silent = logr.Discard()

// A node is kubelet's static policy with its state and Topology Manager. It stands in for the CPU
// Manager between them, whose lock and search for stale state would only add to kubelet's time.
type node struct {
	policy  cpumanager.Policy
	state   state.State
	manager topologymanager.Manager
	aligned bool // there is a topology policy
}

func newNode(work *workload, stateDir string) (*node, error) {
	config := work.config
	machine, err := topology.Discover(silent, &work.machine)
	if err != nil {
		return nil, err
	}
	reserved, err := cpuset.Parse(config.ReservedSystemCPUs)
	if err != nil {
		return nil, err
	}
	n := &node{aligned: config.TopologyManagerPolicy != topologymanager.PolicyNone}
	n.manager, err = topologymanager.NewManager(work.machine.Topology, config.TopologyManagerPolicy,
		topologymanager.ContainerTopologyScope, config.TopologyManagerPolicyOptions)
	if err != nil {
		return nil, err
	}
	n.manager.AddHintProvider(silent, n)
	if n.policy, err = newPolicy(silent, machine, reserved.Size(), reserved, n.manager,
		config.CPUManagerPolicyOptions); err != nil {
		return nil, err
	}
	if n.state, err = newState(n.policy, stateDir); err != nil {
		return nil, err
	}
	return n, n.policy.Start(silent, n.state)
}

func (n *node) play(pair pair) error {
	for _, name := range pair.releases {
		if err := n.release(name); err != nil {
			return err
		}
	}
	container := &pair.pod.Spec.Containers[0]
	if !n.aligned {
		return n.Allocate(pair.pod, container)
	}
	if result := n.manager.Admit(&lifecycle.PodAdmitAttributes{Pod: pair.pod}); !result.Admit {
		return errors.New(result.Message)
	}
	n.manager.AddContainer(pair.pod, container, string(pair.pod.UID))
	return nil
}

func (n *node) release(name string) error {
	if err := n.policy.RemoveContainer(silent, n.state, name, containerName); err != nil || !n.aligned {
		return err
	}
	return n.manager.RemoveContainer(name)
}

func (n *node) cpus(pod *v1.Pod) []int {
	cpus, _ := n.state.GetCPUSet(string(pod.UID), containerName)
	return cpus.List()
}

// The rest is topologymanager.HintProvider.

type hints = map[string][]topologymanager.TopologyHint

func (n *node) GetTopologyHints(pod *v1.Pod, container *v1.Container) hints {
	return n.policy.GetTopologyHints(silent, n.state, pod, container)
}

func (n *node) GetPodTopologyHints(pod *v1.Pod) hints {
	return n.policy.GetPodTopologyHints(silent, n.state, pod)
}

func (n *node) Allocate(pod *v1.Pod, container *v1.Container) error {
	return n.policy.Allocate(silent, n.state, pod, container)
}

func (n *node) AllocatePod(pod *v1.Pod) error {
	return n.policy.AllocatePod(silent, n.state, pod)
}
