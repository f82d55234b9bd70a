// Enforcement on the live node.
#include "native.h"

// A failure comes with a report too, which goes into the exception.
static PyObject* outcome(corepin_status status, corepin_report* report,
                         const corepin_error* error) {
  if (status == COREPIN_OK) {
    return from_report(report);
  }
  if (status != COREPIN_IO || !report) {
    corepin_report_free(report);
    return raise_error(error, NULL);
  }
  return set_exception(PyObject_CallMethod(errors_module, "NotEnforced", "NN",
                                           from_string(error->message), from_report(report)));
}

static bool to_target(PyObject* fields, corepin_target* target) {
  int platform = 0;
  if (!PyArg_ParseTuple(fields, "O&O&O&p", to_path, &target->cgroup, to_optional_text,
                        &target->name, to_optional_text, &target->container, &platform)) {
    return false;
  }
  target->pool = platform ? COREPIN_POOL_PLATFORM : COREPIN_POOL_SHARED;
  return true;
}

PyObject* engine_enforce(Engine* self, PyObject* args) {
  PyObject* tuples = NULL;
  corepin_enforcement wanted = {.size = sizeof wanted, .target_size = sizeof(corepin_target)};
  int partitions = 0;
  int irqs_unpinned = 0;
  int dry_run = 0;
  if (!PyArg_ParseTuple(args, "O!O&O&ppp", &PyTuple_Type, &tuples, to_path, &wanted.irq_dir,
                        to_path, &wanted.undo_path, &partitions, &irqs_unpinned, &dry_run)) {
    return NULL;
  }
  wanted.flags = (partitions ? COREPIN_ENFORCE_PARTITIONS : 0) |
                 (irqs_unpinned ? COREPIN_ENFORCE_IRQS_UNPINNED : 0) |
                 (dry_run ? COREPIN_DRY_RUN : 0);
  wanted.target_count = (uint32_t)PyTuple_GET_SIZE(tuples);
  corepin_target* targets = PyMem_Calloc(wanted.target_count, sizeof *targets);
  if (!targets) {
    return PyErr_NoMemory();
  }
  wanted.targets = targets;
  bool valid = true;
  for (uint32_t i = 0; valid && i < wanted.target_count; ++i) {
    valid = to_target(PyTuple_GET_ITEM(tuples, i), &targets[i]);
  }
  PyObject* result = NULL;
  Call call;
  if (valid && begin(&call, self, true)) {
    corepin_report* report = NULL;
    const corepin_status status = corepin_enforce(call.handle, &wanted, &report, &call.error);
    end(&call, COREPIN_OK);
    result = outcome(status, report, &call.error);
  }
  PyMem_Free(targets);
  return result;
}

PyObject* undo_enforcement(PyObject* Py_UNUSED(module), PyObject* args) {
  const char* path = NULL;
  int dry_run = 0;
  if (!PyArg_ParseTuple(args, "O&p", to_path, &path, &dry_run)) {
    return NULL;
  }
  corepin_report* report = NULL;
  corepin_error error = {.size = sizeof error};
  PyThreadState* thread = PyEval_SaveThread();
  const corepin_status status =
      corepin_undo_enforcement(path, dry_run ? COREPIN_DRY_RUN : 0, &report, &error);
  PyEval_RestoreThread(thread);
  return outcome(status, report, &error);
}
