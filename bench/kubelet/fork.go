//go:build corepin

// With this tag the program is a kubelet fork: corepin's drop-in behind the same calls.

package main

import (
	"corepin.invalid/corepin/kubelet"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager/state"
)

var newPolicy = kubelet.NewPolicy

func newState(policy cpumanager.Policy, folder string) (state.State, error) {
	if folder == "" {
		return kubelet.NewMemoryState(silent, policy.(*kubelet.Policy)), nil
	}
	return kubelet.NewState(silent, folder, "cpu_manager_state", policy, nil)
}
