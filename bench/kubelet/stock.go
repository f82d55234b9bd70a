//go:build !corepin

package main

import (
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager"
	"k8s.io/kubernetes/pkg/kubelet/cm/cpumanager/state"
)

var newPolicy = cpumanager.NewStaticPolicy

func newState(policy cpumanager.Policy, folder string) (state.State, error) {
	if folder == "" {
		return state.NewMemoryState(silent), nil
	}
	return state.NewCheckpointState(silent, folder, "cpu_manager_state", policy.Name(), nil)
}
