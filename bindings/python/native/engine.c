// The engine's life, and the questions about the node as a whole.
#include "native.h"

bool begin(Call* call, Engine* engine, bool blocks) {
  if (!engine->handle) {
    PyObject* closed = PyObject_GetAttrString(errors_module, "Closed");
    if (closed) {
      PyErr_SetString(closed, "the engine is closed");
    }
    Py_XDECREF(closed);
    return false;
  }
  call->engine = engine;
  call->handle = engine->handle;
  call->thread = NULL;
  call->error.size = sizeof call->error;
  if (blocks) {
    // Never waits: close() clears the handle, under the GIL, before it asks for the lock.
    pthread_rwlock_rdlock(&engine->calls);
    call->thread = PyEval_SaveThread();
  }
  return true;
}

bool end(Call* call, corepin_status status) {
  if (call->thread) {
    pthread_rwlock_unlock(&call->engine->calls);
    PyEval_RestoreThread(call->thread);
  }
  if (status != COREPIN_OK) {
    raise_error(&call->error, &call->engine->info);
  }
  return status == COREPIN_OK;
}

int end_lookup(Call* call, corepin_status status) {
  if (!end(call, status == COREPIN_NOT_FOUND ? COREPIN_OK : status)) {
    return -1;
  }
  return status == COREPIN_OK;
}

bool to_options(PyObject* fields, corepin_options* options, Bitmap* subset) {
  *options = (corepin_options){.size = sizeof *options};
  subset->count = 0;
  int io_uring = 1;
  int prefault = 0;
  if (!PyArg_ParseTuple(fields, "O&O&O&O&O&O&O&O&O&O&pp", to_path, &options->topology_path,
                        to_optional_text, &options->topology_text, to_path, &options->config_path,
                        to_optional_text, &options->config_text, to_path, &options->state_dir,
                        to_bitmap, subset, to_optional_u32, &options->max_pods, to_optional_u32,
                        &options->max_containers, to_optional_u32, &options->max_callers,
                        to_milliseconds, &options->durable_timeout_ms, &io_uring, &prefault)) {
    return false;
  }
  if (subset->count != 0) {
    options->subset = (corepin_cpus){subset->words, subset->count};
  }
  options->flags =
      (io_uring ? 0 : COREPIN_OPEN_PLAIN_WRITES) | (prefault ? COREPIN_OPEN_PREFAULT : 0);
  return true;
}

static PyObject* engine_open(Engine* self, PyObject* fields) {
  corepin_options options;
  Bitmap subset;
  if (!to_options(fields, &options, &subset)) {
    return NULL;
  }
  corepin_engine* handle = NULL;
  corepin_error error = {.size = sizeof error};
  corepin_info info = {.size = sizeof info};
  PyThreadState* thread = PyEval_SaveThread();
  corepin_status status = corepin_open(&options, &handle, &error);
  if (status == COREPIN_OK) {
    status = corepin_get_info(handle, &info, &error);
  }
  PyEval_RestoreThread(thread);
  // Grants are sized for one machine, so an object is opened once.
  if (status != COREPIN_OK || self->process != 0) {
    corepin_close(handle, NULL);
    return status != COREPIN_OK ? raise_error(&error, NULL)
                                : raise_invalid("the engine was opened before");
  }
  pthread_rwlock_init(&self->calls, NULL);
  self->process = getpid();
  self->info = info;
  self->handle = self->owned = handle;
  Py_RETURN_NONE;
}

static corepin_status close_handle(Engine* self, corepin_error* error) {
  if (self->process == 0) {
    return COREPIN_OK;
  }
  self->handle = NULL;
  // The threads that held the lock at a fork do not exist in the child, and would never let go.
  const bool wait = self->process == getpid();
  PyThreadState* thread = NULL;
  if (wait) {
    thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&self->calls);
  }
  corepin_engine* owned = self->owned;
  self->owned = NULL;
  const corepin_status status = corepin_close(owned, error);
  if (wait) {
    pthread_rwlock_unlock(&self->calls);
    PyEval_RestoreThread(thread);
  }
  return status;
}

static PyObject* engine_close(Engine* self, PyObject* Py_UNUSED(unused)) {
  corepin_error error = {.size = sizeof error};
  if (close_handle(self, &error) != COREPIN_OK) {
    return raise_error(&error, NULL);
  }
  Py_RETURN_NONE;
}

static void engine_dealloc(Engine* self) {
  if (self->owned) {
    close_handle(self, NULL);
  }
  Py_TYPE(self)->tp_free(self);
}

static PyObject* engine_closed(Engine* self, void* Py_UNUSED(closure)) {
  return PyBool_FromLong(self->handle == NULL);
}

static PyObject* engine_info(Engine* self, PyObject* Py_UNUSED(unused)) {
  static const char* const storage[] = {[COREPIN_STORAGE_MEMORY] = "memory",
                                        [COREPIN_STORAGE_IO_URING] = "io_uring",
                                        [COREPIN_STORAGE_PLAIN_WRITES] = "plain_writes"};
  corepin_info info = {.size = sizeof info};
  Call call;
  if (!begin(&call, self, false) ||
      !end(&call, corepin_get_info(call.handle, &info, &call.error))) {
    return NULL;
  }
  PyObject* nodes = PyList_New(0);
  for (uint32_t node = 0; nodes && node < info.node_count; ++node) {
    append(&nodes, PyLong_FromUnsignedLong(info.node_ids[node]));
  }
  return MAKE(info_class, "INIIIsKK", info.cpu_count, nodes, info.max_pods, info.max_containers,
              info.max_callers, storage[info.storage], (unsigned long long)info.version,
              (unsigned long long)info.durable_version);
}

static PyObject* engine_cpus(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"which", "node", NULL};
  static const char* const sets[] = {
      [COREPIN_SET_ONLINE] = "online",     [COREPIN_SET_RESERVED] = "reserved",
      [COREPIN_SET_ISOLATED] = "isolated", [COREPIN_SET_ALLOCATABLE] = "allocatable",
      [COREPIN_SET_SHARED] = "shared",     [COREPIN_SET_HELD] = "held"};
  const char* which = NULL;
  PyObject* id = Py_None;
  uint32_t node = 0;
  if (!PARSE("s|O:cpus", keywords, &which, &id) || !to_node_index(&self->info, id, &node)) {
    return NULL;
  }
  uint32_t set = 0;
  while (strcmp(sets[set], which) != 0) {
    if (++set == sizeof sets / sizeof *sets) {
      return raise_invalid("'%s' is not online, reserved, isolated, allocatable, shared or held",
                           which);
    }
  }
  uint64_t words[COREPIN_MAX_CPU_WORDS];
  const corepin_cpu_buffer buffer = {words, self->info.cpu_words};
  Call call;
  if (!begin(&call, self, false) ||
      !end(&call, corepin_get_cpus(call.handle, set, node, buffer, &call.error))) {
    return NULL;
  }
  return mutable_cpus((corepin_cpus){words, buffer.word_count});
}

static PyObject* engine_capacity(Engine* self, PyObject* args, PyObject* kwargs) {
  static const char* const keywords[] = {"node", NULL};
  PyObject* id = Py_None;
  uint32_t node = 0;
  corepin_capacity left = {.size = sizeof left};
  Call call;
  if (!PARSE("|O:capacity", keywords, &id) || !to_node_index(&self->info, id, &node) ||
      !begin(&call, self, false) ||
      !end(&call, corepin_get_capacity(call.handle, node, &left, &call.error))) {
    return NULL;
  }
  return MAKE(capacity_class, "IIIIIIILL", left.cpus, left.exclusive_allocatable,
              left.exclusive_free, left.isolated_allocatable, left.isolated_free, left.free_cores,
              left.largest_request, (long long)left.allocatable_milli,
              (long long)left.requested_milli);
}

static PyMethodDef methods[] = {
    {"_open", (PyCFunction)engine_open, METH_O, NULL},
    {"close", (PyCFunction)engine_close, METH_NOARGS,
     "close($self)\n--\n\n"
     "Wait for calls in flight, write what is not on disk yet, and free the engine."},
    {"info", (PyCFunction)engine_info, METH_NOARGS,
     "info($self)\n--\n\nThe machine's size, the limits, and how much of the state is on disk."},
    {"cpus", METHOD(engine_cpus),
     "cpus($self, which, node=None)\n--\n\nOne of the engine's sets, or its part in a NUMA node."},
    {"capacity", METHOD(engine_capacity),
     "capacity($self, node=None)\n--\n\nWhat the machine, or one NUMA node, has left to give."},
    {"allocate", METHOD(engine_allocate),
     "allocate($self, name, count=0, *, nodes=None, require_nodes=False, node_counts=None, "
     "exact=None, within=None, isolated=False, dry_run=False, wait=True, renew=False)\n--\n\n"
     "Grant CPUs under a name, or raise Refused. Asking again gives the same CPUs."},
    {"resize", METHOD(engine_resize),
     "resize($self, name, count, *, container=None, dry_run=False, wait=True)\n--\n\n"
     "Change the size of a named request, or of a pod's exclusive container, in one step."},
    {"release", METHOD(engine_release),
     "release($self, name, *, container=None, generation=None, wait=True)\n--\n\n"
     "Give back a named request, a pod or one container. False if there was nothing to give."},
    {"find", METHOD(engine_find),
     "find($self, name, *, container=None)\n--\n\n"
     "What a named request, a pod or one container holds, or None."},
    {"_admit", (PyCFunction)engine_admit, METH_VARARGS, NULL},
    {"_hints", (PyCFunction)engine_hints, METH_VARARGS, NULL},
    {"_export_kubelet", (PyCFunction)engine_export_kubelet, METH_VARARGS, NULL},
    {"_enforce", (PyCFunction)engine_enforce, METH_VARARGS, NULL},
    {"find_pod", METHOD(engine_find_pod),
     "find_pod($self, name)\n--\n\nWhere an admitted pod's containers run, or None."},
    {"snapshot", (PyCFunction)engine_snapshot, METH_NOARGS,
     "snapshot($self)\n--\n\nEverything held, at one version."},
    {"wait_durable", METHOD(engine_wait_durable),
     "wait_durable($self, version=None, *, timeout=None)\n--\n\n"
     "Sleep until a version, by default the current one, is on disk."},
    {"open_report", (PyCFunction)engine_open_report, METH_NOARGS,
     "open_report($self)\n--\n\nWhat opening found in the stored state, and what had to move."},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"closed", (getter)engine_closed, NULL, "Whether close() has been called.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject engine_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "corepin._native.Engine",
    .tp_basicsize = sizeof(Engine),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)engine_dealloc,
    .tp_methods = methods,
    .tp_getset = properties,
};
