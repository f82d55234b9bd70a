// Pods. Pod, Container and Resources are named tuples, read and made here by position.
#include "native.h"

static int to_request(PyObject* object, void* result) {
  if (object == Py_None) {
    return 1;
  }
  const long long value = PyLong_AsLongLong(object);
  if (value < 0) {
    if (!PyErr_Occurred()) {
      raise_invalid("the request %R is negative", object);
    }
    return 0;
  }
  *(int64_t*)result = value == 0 ? COREPIN_EXPLICIT_ZERO : value;
  return 1;
}

static PyObject* from_request(int64_t value) {
  if (value == 0) {
    Py_RETURN_NONE;
  }
  return PyLong_FromLongLong(value == COREPIN_EXPLICIT_ZERO ? 0 : value);
}

static int to_resources(PyObject* object, void* result) {
  corepin_resources* resources = result;
  long long cpu_limit = 0;
  long long memory_limit = 0;
  if (!is_instance(object, &resources_class) ||
      !PyArg_ParseTuple(object, "O&LO&L:Resources", to_request, &resources->cpu_request, &cpu_limit,
                        to_request, &resources->memory_request, &memory_limit)) {
    return 0;
  }
  resources->cpu_limit = cpu_limit;
  resources->memory_limit = memory_limit;
  return 1;
}

static PyObject* from_resources(const corepin_resources* resources) {
  return MAKE(resources_class, "NLNL", from_request(resources->cpu_request),
              (long long)resources->cpu_limit, from_request(resources->memory_request),
              (long long)resources->memory_limit);
}

// The value from `first` on whose name is `name`.
static bool to_enum(const char* name, const char* (*name_of)(uint32_t), uint32_t first,
                    const char* choices, uint32_t* value) {
  for (*value = first; name_of(*value); ++*value) {
    if (strcmp(name_of(*value), name) == 0) {
      return true;
    }
  }
  raise_invalid("'%s' is not %s", name, choices);
  return false;
}

static bool to_container(const corepin_info* info, PyObject* object, corepin_container* container) {
  const char* role = NULL;
  PyObject* affinity = NULL;
  return is_instance(object, &container_class) &&
         PyArg_ParseTuple(object, "O&O&sO&O:Container", to_text, &container->name, to_resources,
                          &container->resources, &role, to_u32, &container->isolated_cpus,
                          &affinity) &&
         to_enum(role, role_name, COREPIN_ROLE_APP, "app, init or sidecar", &container->role) &&
         to_node_mask(info, affinity, &container->affinity);
}

typedef struct {
  corepin_pod value;
  corepin_container* containers;
  PyObject* kept;  // a copy of the list, which another thread could empty while the GIL is released
} Pod;

static void free_pod(Pod* pod) {
  PyMem_Free(pod->containers);
  Py_XDECREF(pod->kept);
}

// `pod` starts zeroed, and needs free_pod() even after a failure.
static bool to_pod(const corepin_info* info, PyObject* object, Pod* pod) {
  corepin_pod* value = &pod->value;
  PyObject* containers = NULL;
  PyObject* affinity = NULL;
  const char* qos = NULL;
  long long overhead = 0;
  int platform = 0;
  if (!is_instance(object, &pod_class) ||
      !PyArg_ParseTuple(object, "O&OO&O&zLpO:Pod", to_text, &value->name, &containers, to_text,
                        &value->name_space, to_resources, &value->resources, &qos, &overhead,
                        &platform, &affinity) ||
      !to_node_mask(info, affinity, &value->affinity) ||
      (qos && !to_enum(qos, qos_name, COREPIN_QOS_BEST_EFFORT,
                       "BestEffort, Burstable or Guaranteed", &value->qos))) {
    return false;
  }
  pod->kept = PySequence_Tuple(containers);
  if (!pod->kept) {
    return false;
  }
  const Py_ssize_t count = PyTuple_GET_SIZE(pod->kept);
  pod->containers = PyMem_Calloc((size_t)count, sizeof *pod->containers);
  if (!pod->containers) {
    return PyErr_NoMemory() != NULL;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!to_container(info, PyTuple_GET_ITEM(pod->kept, i), &pod->containers[i])) {
      return false;
    }
  }
  value->size = sizeof *value;
  value->containers = pod->containers;
  value->container_count = (uint32_t)count;
  value->container_size = sizeof *pod->containers;
  value->overhead_milli = overhead;
  value->platform_label = (uint64_t)platform;
  return true;
}

static PyObject* from_pod(const corepin_pod* pod) {
  PyObject* containers = PyList_New(0);
  for (uint32_t i = 0; containers && i < pod->container_count; ++i) {
    const corepin_container* container = &pod->containers[i];
    append(&containers, MAKE(container_class, "NNsIO", from_text(container->name),
                             from_resources(&container->resources), role_name(container->role),
                             container->isolated_cpus, Py_None));
  }
  if (!containers) {
    return NULL;
  }
  return MAKE(pod_class, "NNNNzLNO", from_text(pod->name), containers, from_text(pod->name_space),
              from_resources(&pod->resources), qos_name(pod->qos), (long long)pod->overhead_milli,
              PyBool_FromLong(pod->platform_label != 0), Py_None);
}

PyObject* read_manifests(PyObject* Py_UNUSED(module), PyObject* text) {
  char* data = NULL;
  Py_ssize_t length = 0;
  if (PyBytes_AsStringAndSize(text, &data, &length) != 0) {
    return NULL;
  }
  corepin_manifests* manifests = NULL;
  corepin_error error = {.size = sizeof error};
  PyThreadState* thread = PyEval_SaveThread();
  const corepin_status status =
      corepin_manifests_read((corepin_text){data, (size_t)length}, &manifests, &error);
  PyEval_RestoreThread(thread);
  if (status != COREPIN_OK) {
    return raise_error(&error, NULL);
  }
  PyObject* pods = PyList_New(0);
  for (size_t i = 0; pods && corepin_manifests_get(manifests, i); ++i) {
    append(&pods, from_pod(corepin_manifests_get(manifests, i)));
  }
  corepin_manifests_free(manifests);
  return pods;
}

// Room for the engine's largest pod, in one block that starts at `placements`.
static bool new_admission(const corepin_info* info, corepin_admission* admission) {
  const size_t capacity = info->max_containers;
  const size_t words = info->cpu_words;
  corepin_placement* placements =
      PyMem_Malloc(capacity * sizeof *placements + (capacity + 2) * words * sizeof(uint64_t));
  if (!placements) {
    return PyErr_NoMemory() != NULL;
  }
  uint64_t* bitmaps = (uint64_t*)(placements + capacity);
  *admission = (corepin_admission){.size = sizeof *admission,
                                   .placement_size = sizeof *placements,
                                   .placements = placements,
                                   .placement_cpus = bitmaps + 2 * words,
                                   .capacity = info->max_containers,
                                   .cpu_words = info->cpu_words,
                                   .pod_cpus = {bitmaps, words},
                                   .shared = {bitmaps + words, words}};
  return true;
}

static PyObject* from_admission(corepin_text name, const corepin_admission* admission) {
  const size_t words = admission->cpu_words;
  PyObject* shared = from_cpus((corepin_cpus){admission->shared.words, words});
  PyObject* containers = shared ? PyDict_New() : NULL;
  for (size_t i = 0; containers && i < admission->count; ++i) {
    const corepin_placement* placed = &admission->placements[i];
    const corepin_cpus cpus = {admission->placement_cpus + i * words, words};
    PyObject* key = from_string(placed->name);
    PyObject* placement = MAKE(
        placement_class, "OssNNKN", key, role_name(placed->role), corepin_pool_name(placed->pool),
        from_pool(placed->pool, cpus, shared), from_cgroup(&placed->cgroup),
        (unsigned long long)placed->generation, PyBool_FromLong(placed->isolated_ignored));
    if (!placement || PyDict_SetItem(containers, key, placement) != 0) {
      Py_CLEAR(containers);
    }
    Py_XDECREF(key);
    Py_XDECREF(placement);
  }
  if (!containers) {
    Py_XDECREF(shared);
    return NULL;
  }
  return MAKE(admission_class, "NzNNNNKKN", from_text(name), qos_name(admission->qos), containers,
              from_cpus((corepin_cpus){admission->pod_cpus.words, words}), shared,
              from_cgroup(&admission->cgroup), (unsigned long long)admission->generation,
              (unsigned long long)admission->version, PyBool_FromLong(admission->changed != 0));
}

PyObject* engine_admit(Engine* self, PyObject* args) {
  PyObject* object = NULL;
  uint32_t index = COREPIN_WHOLE_POD;
  int dry_run = 0;
  int wait = 1;
  int renew = 0;
  int in_kubelet = 0;
  if (!PyArg_ParseTuple(args, "OO&pppp", &object, to_optional_u32, &index, &dry_run, &wait, &renew,
                        &in_kubelet)) {
    return NULL;
  }
  const uint32_t flags = change_flags(dry_run, wait, renew) | (in_kubelet ? COREPIN_IN_KUBELET : 0);
  Pod pod = {0};
  corepin_admission admission = {0};
  Call call;
  PyObject* result = NULL;
  if (to_pod(&self->info, object, &pod) && new_admission(&self->info, &admission) &&
      begin(&call, self, waits_for_disk(self, flags)) &&
      end(&call, index == COREPIN_WHOLE_POD
                     ? corepin_admit(call.handle, &pod.value, flags, &admission, &call.error)
                     : corepin_admit_container(call.handle, &pod.value, index, flags, &admission,
                                               &call.error))) {
    result = from_admission(pod.value.name, &admission);
  }
  PyMem_Free(admission.placements);
  free_pod(&pod);
  return result;
}

PyObject* engine_find_pod(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"name", NULL};
  corepin_text name;
  corepin_admission admission = {0};
  Call call;
  PyObject* result = NULL;
  if (PARSE("O&:find_pod", keywords, to_text, &name) && new_admission(&self->info, &admission) &&
      begin(&call, self, false)) {
    const int found =
        end_lookup(&call, corepin_find_pod(call.handle, name, &admission, &call.error));
    if (found >= 0) {
      result = found ? from_admission(name, &admission) : Py_NewRef(Py_None);
    }
  }
  PyMem_Free(admission.placements);
  return result;
}

static PyObject* from_hints(const corepin_info* info, const corepin_hints* hints) {
  PyObject* list = PyList_New(0);
  for (uint32_t i = 0; list && i < hints->count; ++i) {
    append(&list, MAKE(hint_class, "NN", from_node_mask(info, hints->hints[i].nodes),
                       PyBool_FromLong(hints->hints[i].preferred != 0)));
  }
  return MAKE(hints_class, "NNN", list, PyBool_FromLong(hints->any_node),
              PyBool_FromLong(hints->truncated));
}

PyObject* engine_hints(Engine* self, PyObject* args) {
  PyObject* object = NULL;
  uint32_t index = COREPIN_WHOLE_POD;
  corepin_hints hints = {.size = sizeof hints};
  if (!PyArg_ParseTuple(args, "OO&O&", &object, to_optional_u32, &index, to_u32, &hints.capacity)) {
    return NULL;
  }
  hints.hints = PyMem_New(corepin_hint, hints.capacity);
  if (!hints.hints) {
    return PyErr_NoMemory();
  }
  Pod pod = {0};
  Call call;
  PyObject* result = NULL;
  if (to_pod(&self->info, object, &pod) && begin(&call, self, false) &&
      end(&call, corepin_get_hints(call.handle, &pod.value, index, &hints, &call.error))) {
    result = from_hints(&self->info, &hints);
  }
  PyMem_Free(hints.hints);
  free_pod(&pod);
  return result;
}
