package corepin

/*
#include "bridge.h"

static failure read_manifests(_GoString_ text, corepin_manifests** manifests) {
  return TRY(corepin_manifests_read, text_of(text), manifests);
}
*/
import "C"

import "unsafe"

// Role is a container's part in its pod.
type Role uint32

// The roles.
const (
	RoleApp     Role = C.COREPIN_ROLE_APP
	RoleInit    Role = C.COREPIN_ROLE_INIT
	RoleSidecar Role = C.COREPIN_ROLE_SIDECAR // an init container with restartPolicy Always
)

// QOS is a pod's quality-of-service class.
type QOS uint32

// The classes.
const (
	QOSUnknown    QOS = C.COREPIN_QOS_UNKNOWN
	QOSBestEffort QOS = C.COREPIN_QOS_BEST_EFFORT
	QOSBurstable  QOS = C.COREPIN_QOS_BURSTABLE
	QOSGuaranteed QOS = C.COREPIN_QOS_GUARANTEED
)

// ExplicitZero is a request written as 0. A plain 0 is an absent one, which takes the limit.
const ExplicitZero = C.COREPIN_EXPLICIT_ZERO

// Resources are the requests and limits of a container or pod.
type Resources struct {
	CPURequest, CPULimit       int64 // millicores
	MemoryRequest, MemoryLimit int64 // bytes; memory only decides the QoS class
}

func (r *Resources) raw() C.corepin_resources {
	return C.corepin_resources{
		cpu_request: C.int64_t(r.CPURequest), cpu_limit: C.int64_t(r.CPULimit),
		memory_request: C.int64_t(r.MemoryRequest), memory_limit: C.int64_t(r.MemoryLimit),
	}
}

func resourcesOf(raw C.corepin_resources) Resources {
	return Resources{int64(raw.cpu_request), int64(raw.cpu_limit), int64(raw.memory_request), int64(raw.memory_limit)}
}

// Container is what the engine needs to know of a container.
type Container struct {
	Name         string
	Role         Role
	Resources    Resources
	IsolatedCPUs int      // windriver.com/isolcpus
	Affinity     NodeMask // merged by the caller; replaces the topology policy's choice
}

// Pod is what the engine needs to know of a pod.
type Pod struct {
	Name          string // its UID, or any other name that is unique in the engine
	Namespace     string
	Containers    []Container // init containers and sidecars first, in order
	QOS           QOS         // status.qosClass if it is known; otherwise it is worked out
	Resources     Resources   // pod-level resources
	OverheadMilli int64
	Affinity      NodeMask // for every container that has none of its own
	PlatformLabel bool     // labelled app.starlingx.io/component=platform
}

// ReadManifests reads the pods that YAML or JSON text describes, as `corepin plan` does, leaving
// out those that are finished or deleted. Each is named "namespace/name".
func ReadManifests(text string) ([]Pod, error) {
	var manifests *C.corepin_manifests
	if err := errorOf(C.read_manifests(text, &manifests)); err != nil {
		return nil, err
	}
	defer C.corepin_manifests_free(manifests)
	return collect(func(i C.size_t) *C.corepin_pod { return C.corepin_manifests_get(manifests, i) }, podOf), nil
}

func podOf(raw *C.corepin_pod) Pod {
	containers := make([]Container, raw.container_count)
	for i := range containers {
		// A newer library may have longer containers than this program was built for.
		container := (*C.corepin_container)(unsafe.Add(unsafe.Pointer(raw.containers), i*int(raw.container_size)))
		containers[i] = Container{
			Name:         stringOf(container.name),
			Role:         Role(container.role),
			Resources:    resourcesOf(container.resources),
			IsolatedCPUs: int(container.isolated_cpus),
			Affinity:     NodeMask(container.affinity),
		}
	}
	return Pod{
		Name:          stringOf(raw.name),
		Namespace:     stringOf(raw.name_space),
		Containers:    containers,
		QOS:           QOS(raw.qos),
		Resources:     resourcesOf(raw.resources),
		OverheadMilli: int64(raw.overhead_milli),
		Affinity:      NodeMask(raw.affinity),
		PlatformLabel: raw.platform_label != 0,
	}
}
