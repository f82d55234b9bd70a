// Snapshots and stored state.
#include "native.h"

static PyObject* from_entry(const corepin_entry* entry, PyObject* shared) {
  return MAKE(entry_class, "NNssNNNKK", from_text(entry->name),
              entry->is_pod ? from_text(entry->container) : Py_NewRef(Py_None),
              role_name(entry->role), corepin_pool_name(entry->pool),
              from_pool(entry->pool, entry->cpus, shared), from_cpus(entry->pod_cpus),
              from_cgroup(&entry->cgroup), (unsigned long long)entry->generation,
              (unsigned long long)entry->pod_generation);
}

static PyObject* from_snapshot(corepin_snapshot* snapshot) {
  PyObject* shared = from_cpus(corepin_snapshot_shared(snapshot));
  PyObject* entries = shared ? PyList_New(0) : NULL;
  for (size_t i = 0; entries && corepin_snapshot_get(snapshot, i); ++i) {
    append(&entries, from_entry(corepin_snapshot_get(snapshot, i), shared));
  }
  PyObject* result = MAKE(snapshot_class, "KNN",
                          (unsigned long long)corepin_snapshot_version(snapshot), shared, entries);
  corepin_snapshot_free(snapshot);
  return result;
}

PyObject* engine_snapshot(Engine* self, PyObject* Py_UNUSED(unused)) {
  corepin_snapshot* snapshot = NULL;
  Call call;
  if (!begin(&call, self, false) ||
      !end(&call, corepin_snapshot_take(call.handle, &snapshot, &call.error))) {
    return NULL;
  }
  return from_snapshot(snapshot);
}

PyObject* engine_wait_durable(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"version", "timeout", NULL};
  PyObject* version = Py_None;
  corepin_info now = {.size = sizeof now};
  uint32_t timeout_ms = 0;
  Call call;
  if (!PARSE("|O$O&:wait_durable", keywords, &version, to_milliseconds, &timeout_ms) ||
      !to_u64(version, &now.version) || !begin(&call, self, true)) {
    return NULL;
  }
  corepin_status status =
      version == Py_None ? corepin_get_info(call.handle, &now, &call.error) : COREPIN_OK;
  if (status == COREPIN_OK) {
    status = corepin_wait_durable(call.handle, now.version, timeout_ms, &call.error);
  }
  return end(&call, status) ? Py_NewRef(Py_None) : NULL;
}

PyObject* from_report(corepin_report* report) {
  PyObject* findings = PyList_New(0);
  for (size_t i = 0; findings && corepin_report_get(report, i); ++i) {
    const corepin_finding* found = corepin_report_get(report, i);
    append(&findings,
           MAKE(finding_class, "NNNNNN", from_text(found->kind), from_text(found->subject),
                from_text(found->container), from_cpus(found->before), from_cpus(found->after),
                from_text(found->message)));
  }
  corepin_report_free(report);
  return findings;
}

PyObject* engine_open_report(Engine* self, PyObject* Py_UNUSED(unused)) {
  corepin_report* report = NULL;
  Call call;
  if (!begin(&call, self, false) ||
      !end(&call, corepin_open_report(call.handle, &report, &call.error))) {
    return NULL;
  }
  return from_report(report);
}

PyObject* preview_open(PyObject* Py_UNUSED(module), PyObject* fields) {
  corepin_options options;
  Bitmap subset;
  if (!to_options(fields, &options, &subset)) {
    return NULL;
  }
  corepin_report* report = NULL;
  corepin_error error = {.size = sizeof error};
  PyThreadState* thread = PyEval_SaveThread();
  const corepin_status status = corepin_preview_open(&options, &report, &error);
  PyEval_RestoreThread(thread);
  return status == COREPIN_OK ? from_report(report) : raise_error(&error, NULL);
}

PyObject* verify_state(PyObject* Py_UNUSED(module), PyObject* path) {
  const char* state_dir = NULL;
  if (!to_path(path, &state_dir)) {
    return NULL;
  }
  corepin_report* report = NULL;
  corepin_error error = {.size = sizeof error};
  PyThreadState* thread = PyEval_SaveThread();
  const corepin_status status = corepin_state_verify(state_dir, &report, &error);
  PyEval_RestoreThread(thread);
  return status == COREPIN_OK ? from_report(report) : raise_error(&error, NULL);
}

PyObject* read_state(PyObject* Py_UNUSED(module), PyObject* path) {
  const char* state_dir = NULL;
  if (!to_path(path, &state_dir)) {
    return NULL;
  }
  corepin_snapshot* snapshot = NULL;
  corepin_error error = {.size = sizeof error};
  PyThreadState* thread = PyEval_SaveThread();
  const corepin_status status = corepin_state_snapshot(state_dir, &snapshot, &error);
  PyEval_RestoreThread(thread);
  return status == COREPIN_OK ? from_snapshot(snapshot) : raise_error(&error, NULL);
}

PyObject* import_kubelet(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* fields = NULL;
  PyObject* triples = NULL;
  corepin_import source = {.size = sizeof source};
  corepin_options options;
  Bitmap subset;
  int replace = 0;
  int if_newer = 0;
  int dry_run = 0;
  if (!PyArg_ParseTuple(args, "OO&O!ppp", &fields, to_path, &source.path, &PyTuple_Type, &triples,
                        &replace, &if_newer, &dry_run) ||
      !to_options(fields, &options, &subset)) {
    return NULL;
  }
  source.flags = (replace ? COREPIN_IMPORT_REPLACE : 0) | (if_newer ? COREPIN_IMPORT_IF_NEWER : 0) |
                 (dry_run ? COREPIN_DRY_RUN : 0);
  source.id_count = (size_t)PyTuple_GET_SIZE(triples);
  corepin_container_id* ids = PyMem_New(corepin_container_id, source.id_count);
  if (!ids) {
    return PyErr_NoMemory();
  }
  source.ids = ids;
  bool valid = true;
  for (size_t i = 0; valid && i < source.id_count; ++i) {
    valid = PyArg_ParseTuple(PyTuple_GET_ITEM(triples, i), "O&O&O&", to_text, &ids[i].id, to_text,
                             &ids[i].pod, to_text, &ids[i].container);
  }
  PyObject* result = NULL;
  if (valid) {
    corepin_report* report = NULL;
    corepin_error error = {.size = sizeof error};
    PyThreadState* thread = PyEval_SaveThread();
    const corepin_status status = corepin_import_kubelet(&options, &source, &report, &error);
    PyEval_RestoreThread(thread);
    result = status == COREPIN_OK ? from_report(report) : raise_error(&error, NULL);
  }
  PyMem_Free(ids);
  return result;
}

PyObject* engine_export_kubelet(Engine* self, PyObject* args) {
  const char* path = NULL;
  int mark = 0;
  int wait = 1;
  if (!PyArg_ParseTuple(args, "O&pp", to_path, &path, &mark, &wait)) {
    return NULL;
  }
  const uint32_t flags = (mark ? COREPIN_EXPORT_MARK : 0) | change_flags(0, wait, 0);
  corepin_report* report = NULL;
  Call call;
  if (!begin(&call, self, true) ||
      !end(&call, corepin_export_kubelet(call.handle, path, flags, &report, &call.error))) {
    return NULL;
  }
  return from_report(report);
}
