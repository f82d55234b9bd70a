// Named requests: the hot calls.
#include "native.h"

// What a request points to.
typedef struct {
  Bitmap exact;
  Bitmap within;
  uint32_t node_counts[COREPIN_MAX_NODES];
} RequestStorage;

static bool to_node_counts(const corepin_info* info, PyObject* mapping, uint32_t* counts) {
  PyObject* items = PyMapping_Items(mapping);
  if (!items) {
    return false;
  }
  for (uint32_t node = 0; node < info->node_count; ++node) {
    counts[node] = 0;
  }
  bool valid = true;
  for (Py_ssize_t i = 0; valid && i < PyList_GET_SIZE(items); ++i) {
    PyObject* id = NULL;
    uint32_t count = 0;
    uint32_t index = 0;
    valid = PyArg_ParseTuple(PyList_GET_ITEM(items, i), "OO&", &id, to_u32, &count) &&
            to_u32(id, &index) && to_node_index(info, id, &index);
    if (valid) {
      counts[index] = count;
    }
  }
  Py_DECREF(items);
  return valid;
}

static bool parse_request(Engine* self, PyObject* args, PyObject* kwargs, PyObject** name,
                          corepin_request* request, RequestStorage* storage) {
  static const char* const keywords[] = {"name",        "count", "nodes",  "require_nodes",
                                         "node_counts", "exact", "within", "isolated",
                                         "dry_run",     "wait",  "renew",  NULL};
  PyObject* nodes = Py_None;
  PyObject* node_counts = Py_None;
  int require_nodes = 0;
  int isolated = 0;
  int dry_run = 0;
  int wait = 1;
  int renew = 0;
  storage->exact.count = storage->within.count = 0;
  if (!PARSE("O|O&$OpOO&O&pppp:allocate", keywords, name, to_u32, &request->count, &nodes,
             &require_nodes, &node_counts, to_bitmap, &storage->exact, to_bitmap, &storage->within,
             &isolated, &dry_run, &wait, &renew) ||
      !to_node_mask(&self->info, nodes, &request->nodes)) {
    return false;
  }
  if (require_nodes && request->nodes == 0) {
    raise_invalid("require_nodes needs at least one NUMA node in nodes");
    return false;
  }
  if (node_counts != Py_None) {
    if (!to_node_counts(&self->info, node_counts, storage->node_counts)) {
      return false;
    }
    request->node_counts = storage->node_counts;
    request->node_counts_length = self->info.node_count;
  }
  if (storage->exact.count != 0) {
    request->exact = (corepin_cpus){storage->exact.words, storage->exact.count};
  }
  if (storage->within.count != 0) {
    request->within = (corepin_cpus){storage->within.words, storage->within.count};
  }
  request->flags = change_flags(dry_run, wait, renew) | (isolated ? COREPIN_ISOLATED : 0) |
                   (require_nodes ? COREPIN_REQUIRE_NODES : 0);
  return true;
}

PyObject* engine_allocate(Engine* self, PyObject* args, PyObject* kwargs) {
  PyObject* name = NULL;
  corepin_request request = {.size = sizeof request};
  RequestStorage storage;
  // The general parser costs as much as the allocation itself.
  if (!kwargs && PyTuple_GET_SIZE(args) == 2) {
    name = PyTuple_GET_ITEM(args, 0);
    if (!to_u32(PyTuple_GET_ITEM(args, 1), &request.count)) {
      return NULL;
    }
  } else if (!parse_request(self, args, kwargs, &name, &request, &storage)) {
    return NULL;
  }
  corepin_text text;
  Grant* grant = to_text(name, &text) ? new_grant(self, name) : NULL;
  if (!grant) {
    return NULL;
  }
  Call call;
  if (!begin(&call, self, waits_for_disk(self, request.flags)) ||
      !end(&call, corepin_allocate(call.handle, text, &request, &grant->value, &call.error))) {
    Py_DECREF(grant);
    return NULL;
  }
  grant->owns = grant->value.changed != 0;
  return (PyObject*)grant;
}

PyObject* engine_resize(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"name", "count", "container", "dry_run", "wait", NULL};
  PyObject* name = NULL;
  corepin_text text;
  corepin_text container = {0};
  uint32_t count = 0;
  int dry_run = 0;
  int wait = 1;
  if (!PARSE("OO&|$O&pp:resize", keywords, &name, to_u32, &count, to_optional_text, &container,
             &dry_run, &wait) ||
      !to_text(name, &text)) {
    return NULL;
  }
  const uint32_t flags = change_flags(dry_run, wait, 0);
  Grant* grant = new_grant(self, name);
  Call call;
  if (!grant || !begin(&call, self, waits_for_disk(self, flags)) ||
      !end(&call, corepin_resize(call.handle, text, container, count, flags, &grant->value,
                                 &call.error))) {
    Py_CLEAR(grant);
  }
  return (PyObject*)grant;
}

PyObject* release(Engine* engine, corepin_text name, corepin_text container, uint64_t generation,
                  uint32_t flags) {
  Call call;
  if (!begin(&call, engine, waits_for_disk(engine, flags))) {
    return NULL;
  }
  const int found = end_lookup(
      &call, container.data
                 ? corepin_release_container(call.handle, name, container, generation, flags, NULL,
                                             &call.error)
                 : corepin_release(call.handle, name, generation, flags, NULL, &call.error));
  return found < 0 ? NULL : PyBool_FromLong(found);
}

PyObject* engine_release(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"name", "container", "generation", "wait", NULL};
  corepin_text name;
  corepin_text container = {0};
  uint64_t generation = 0;
  int wait = 1;
  const int parsed = !kwargs && PyTuple_GET_SIZE(args) == 1
                         ? to_text(PyTuple_GET_ITEM(args, 0), &name)
                         : PARSE("O&|$O&O&p:release", keywords, to_text, &name, to_optional_text,
                                 &container, to_u64, &generation, &wait);
  return parsed ? release(self, name, container, generation, change_flags(0, wait, 0)) : NULL;
}

PyObject* engine_find(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"name", "container", NULL};
  PyObject* name = NULL;
  corepin_text text;
  corepin_text container = {0};
  if (!PARSE("O|$O&:find", keywords, &name, to_optional_text, &container) ||
      !to_text(name, &text)) {
    return NULL;
  }
  Grant* grant = new_grant(self, name);
  Call call;
  const int found = grant && begin(&call, self, false)
                        ? end_lookup(&call, corepin_find(call.handle, text, container,
                                                         &grant->value, &call.error))
                        : -1;
  if (found == 1) {
    return (PyObject*)grant;
  }
  Py_XDECREF(grant);
  return found == 0 ? Py_NewRef(Py_None) : NULL;
}
