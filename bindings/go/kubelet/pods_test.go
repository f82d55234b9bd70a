package kubelet_test

import (
	"fmt"
	"math/rand/v2"

	"corepin.invalid/corepin/kubelet"
	"corepin.invalid/corepin/kubelet/node"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	"k8s.io/kubernetes/pkg/kubelet/cm/topologymanager"
	"k8s.io/kubernetes/pkg/kubelet/cm/topologymanager/bitmask"
	"k8s.io/utils/cpuset"
)

// resources gives no memory where it gives no CPU.
func resources(requestMilli, limitMilli int) v1.ResourceRequirements {
	list := func(milli int) v1.ResourceList {
		if milli == 0 {
			return v1.ResourceList{}
		}
		return v1.ResourceList{v1.ResourceCPU: *resource.NewMilliQuantity(int64(milli), resource.DecimalSI), v1.ResourceMemory: resource.MustParse("1Gi")}
	}
	return v1.ResourceRequirements{Requests: list(requestMilli), Limits: list(limitMilli)}
}

func newPod(uid string, requestMilli, limitMilli int) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: uid, Namespace: "default", UID: types.UID(uid)},
		Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "main", Resources: resources(requestMilli, limitMilli)}}},
	}
}

func guaranteed(uid string, cpus int) *v1.Pod { return newPod(uid, cpus*1000, cpus*1000) }

func withIsolated(pod *v1.Pod, count int64) *v1.Pod {
	wanted, quantity := &pod.Spec.Containers[0].Resources, *resource.NewQuantity(count, resource.DecimalSI)
	wanted.Requests[node.IsolatedCPUs], wanted.Limits[node.IsolatedCPUs] = quantity, quantity
	return pod
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPod(random *rand.Rand, uid string, s setup) *v1.Pod {
	pod, total := newPod(uid, 0, 0), 0
	podLevel := random.IntN(pick(random, 3, 30)) == 0
	container := func(name string) v1.Container {
		milli := 1000 * pick(random, 1, s.threads, s.threads) * (1 + random.IntN(1+s.cpus()/s.threads/pick(random, 3, 12, 24)))
		switch roll := random.IntN(24); {
		case roll < 8 && podLevel:
			return v1.Container{Name: name}
		case roll == 0:
			return v1.Container{Name: name, Resources: resources(milli, pick(random, 0, 2*milli))}
		case roll == 23:
			milli -= 500
		}
		total += milli
		return v1.Container{Name: name, Resources: resources(milli, milli)}
	}
	for i := range pick(random, 0, 0, 0, 1, 1, 2, 3) {
		first := container(fmt.Sprint("init", i))
		if always := v1.ContainerRestartPolicyAlways; random.IntN(3) == 0 {
			first.RestartPolicy = &always
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, first)
	}
	pod.Spec.Containers = nil
	for i := range pick(random, 1, 1, 1, 2, 3) {
		pod.Spec.Containers = append(pod.Spec.Containers, container(fmt.Sprint("app", i)))
	}
	if podLevel {
		total = max(1000, (total+999)/1000*1000) + pick(random, 0, 0, 500, 1000, 1000*s.threads, 2000*s.threads)
		own := resources(total, pick(random, total, total, total, total, total+1000))
		pod.Spec.Resources = &own
	}
	if random.IntN(2) == 0 { // a static pod has none
		pod.Status.QOSClass = qos.ComputePodQOS(pod)
	}
	if random.IntN(3) == 0 {
		nodes := len(s.machine().Topology)
		near := cpuset.New(random.IntN(nodes)*s.nodeStride, random.IntN(nodes)*s.nodeStride)
		pod.Annotations = map[string]string{deviceName: near.String()}
	}
	return pod
}

const deviceName = "example.com/nic"

// A device is a second hint provider. A pod's annotation lists the NUMA nodes that have one for it.
type device struct{}

func (device) GetPodTopologyHints(pod *v1.Pod) kubelet.Hints {
	if pod.Annotations[deviceName] == "" {
		return nil
	}
	var hints []topologymanager.TopologyHint
	bitmask.IterateBitMasks(must(cpuset.Parse(pod.Annotations[deviceName])).List(), func(mask bitmask.BitMask) {
		hints = append(hints, topologymanager.TopologyHint{NUMANodeAffinity: mask, Preferred: mask.Count() == 1})
	})
	return kubelet.Hints{deviceName: hints}
}

func (d device) GetTopologyHints(pod *v1.Pod, _ *v1.Container) kubelet.Hints {
	return d.GetPodTopologyHints(pod)
}

func (device) Allocate(*v1.Pod, *v1.Container) error { return nil }
func (device) AllocatePod(*v1.Pod) error             { return nil }
