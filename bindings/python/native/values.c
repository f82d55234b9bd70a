// Python's values to the C interface's and back.
#include "native.h"

PyObject* errors_module;

static PyObject* by_node(const corepin_info* info, const uint16_t* counts, uint32_t length) {
  PyObject* pairs = PyList_New(0);
  for (uint32_t node = 0; pairs && info && node < length; ++node) {
    append(&pairs, Py_BuildValue("IH", info->node_ids[node], counts[node]));
  }
  return PyObject_CallFunction((PyObject*)&PyDict_Type, "(N)", pairs);
}

PyObject* set_exception(PyObject* exception) {
  if (exception) {
    PyErr_SetObject((PyObject*)Py_TYPE(exception), exception);
    Py_DECREF(exception);
  }
  return NULL;
}

static const char* exception_name(uint32_t status) {
  switch ((corepin_status)status) {
    case COREPIN_REFUSED:
      return "Refused";
    case COREPIN_NOT_FOUND:
      return "NotFound";
    case COREPIN_INVALID:
      return "InvalidInput";
    case COREPIN_LIMIT:
      return "LimitExceeded";
    case COREPIN_BUSY:
      return "Busy";
    case COREPIN_IO:
      return "SystemFailure";
    case COREPIN_LOCKED:
      return "Locked";
    case COREPIN_DAMAGED:
      return "Damaged";
    case COREPIN_UNSUPPORTED:
      return "Unsupported";
    case COREPIN_NOT_DURABLE:
      return "NotDurable";
    case COREPIN_FORKED:
      return "Forked";
    case COREPIN_OK:
    case COREPIN_SHORT_BUFFER:
    case COREPIN_NO_MEMORY:
    case COREPIN_INTERNAL:
      break;
  }
  return NULL;
}

PyObject* raise_error(const corepin_error* error, const corepin_info* info) {
  if (error->status == COREPIN_NO_MEMORY) {
    return PyErr_NoMemory();
  }
  const char* name = exception_name(error->status);
  if (!name) {
    PyObject* message =
        PyUnicode_FromFormat("%s: %s", corepin_status_name(error->status), error->message);
    return set_exception(PyObject_CallMethod(errors_module, "Error", "(N)", message));
  }
  PyObject* message = from_string(error->message);
  if (error->status != COREPIN_REFUSED) {
    return set_exception(PyObject_CallMethod(errors_module, name, "(N)", message));
  }
  return set_exception(PyObject_CallMethod(
      errors_module, name, "NsNIINNNN", message, corepin_reason_name(error->reason),
      PyBool_FromLong(error->permanent), error->asked, error->largest,
      by_node(info, error->free_cpus, error->node_count),
      by_node(info, error->free_cores, error->node_count), from_string(error->container),
      from_string(error->holder)));
}

PyObject* raise_invalid(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject* message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  return set_exception(PyObject_CallMethod(errors_module, "InvalidInput", "(N)", message));
}

static bool to_bounded(PyObject* object, const char* what, uint32_t highest, uint32_t* result) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (value < 0 || value > highest) {
    if (!PyErr_Occurred()) {
      raise_invalid("%R is not %s from 0 to %u", object, what, highest);
    }
    return false;
  }
  *result = (uint32_t)value;
  return true;
}

// The C interface gives UINT32_MAX meanings of its own.
int to_u32(PyObject* object, void* result) {
  return to_bounded(object, "a number", UINT32_MAX - 1, result);
}

int to_optional_u32(PyObject* object, void* result) {
  return object == Py_None || to_u32(object, result);
}

int to_u64(PyObject* object, void* result) {
  if (object == Py_None) {
    return 1;
  }
  const uint64_t value = PyLong_AsUnsignedLongLong(object);
  *(uint64_t*)result = value;
  return value != UINT64_MAX || !PyErr_Occurred();
}

int to_milliseconds(PyObject* seconds, void* result) {
  if (seconds == Py_None) {
    return 1;
  }
  const double value = PyFloat_AsDouble(seconds) * 1000;
  if (!(value >= 0)) {
    if (!PyErr_Occurred()) {
      raise_invalid("%R is not a timeout in seconds", seconds);
    }
    return 0;
  }
  // At least 1, because 0 asks for the default.
  *(uint32_t*)result = value >= UINT32_MAX ? UINT32_MAX : value < 1 ? 1 : (uint32_t)value;
  return 1;
}

int to_text(PyObject* object, void* result) {
  if (!PyUnicode_Check(object)) {
    PyErr_Format(PyExc_TypeError, "expected str, not %s", Py_TYPE(object)->tp_name);
    return 0;
  }
  Py_ssize_t length = 0;
  const char* data = PyUnicode_AsUTF8AndSize(object, &length);
  *(corepin_text*)result = (corepin_text){data, (size_t)length};
  return data != NULL;
}

int to_optional_text(PyObject* object, void* result) {
  return object == Py_None || to_text(object, result);
}

int to_path(PyObject* bytes, void* result) {
  return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char**)result, NULL) == 0;
}

int to_bitmap(PyObject* object, void* result) {
  if (object == Py_None) {
    return 1;
  }
  PyObject* iterator = PyObject_GetIter(object);
  if (!iterator) {
    return 0;
  }
  Bitmap* bitmap = result;
  PyObject* item = NULL;
  while ((item = PyIter_Next(iterator))) {
    uint32_t cpu = 0;
    const bool valid = to_bounded(item, "a CPU number", COREPIN_MAX_CPU_WORDS * 64 - 1, &cpu);
    Py_DECREF(item);
    if (!valid) {
      break;
    }
    while (bitmap->count <= cpu / 64) {
      bitmap->words[bitmap->count++] = 0;
    }
    bitmap->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
  }
  Py_DECREF(iterator);
  // The library would take an empty set for no constraint at all.
  if (bitmap->count == 0 && !PyErr_Occurred()) {
    raise_invalid("the set of CPUs is empty");
  }
  return !PyErr_Occurred();
}

bool to_node_index(const corepin_info* info, PyObject* id, uint32_t* index) {
  if (id == Py_None) {
    *index = COREPIN_ALL_NODES;
    return true;
  }
  uint32_t wanted = 0;
  if (!to_u32(id, &wanted)) {
    return false;
  }
  for (*index = 0; *index < info->node_count; ++*index) {
    if (info->node_ids[*index] == wanted) {
      return true;
    }
  }
  raise_invalid("the machine has no NUMA node %u with CPUs", wanted);
  return false;
}

bool to_node_mask(const corepin_info* info, PyObject* ids, uint64_t* mask) {
  if (ids == Py_None) {
    return true;
  }
  PyObject* iterator = PyObject_GetIter(ids);
  if (!iterator) {
    return false;
  }
  PyObject* id = NULL;
  while ((id = PyIter_Next(iterator))) {
    uint32_t index = 0;
    const bool known = to_u32(id, &index) && to_node_index(info, id, &index);
    Py_DECREF(id);
    if (!known) {
      break;
    }
    *mask |= UINT64_C(1) << index;
  }
  Py_DECREF(iterator);
  return !PyErr_Occurred();
}

static void add(PyObject** set, unsigned long number) {
  PyObject* item = PyLong_FromUnsignedLong(number);
  if (!item || PySet_Add(*set, item) != 0) {
    Py_CLEAR(*set);
  }
  Py_XDECREF(item);
}

PyObject* from_node_mask(const corepin_info* info, uint64_t mask) {
  PyObject* ids = PyFrozenSet_New(NULL);
  for (; ids && mask != 0; mask &= mask - 1) {
    add(&ids, info->node_ids[__builtin_ctzll(mask)]);
  }
  return ids;
}

// `set` is new, or NULL.
static PyObject* with_cpus(PyObject* set, corepin_cpus cpus) {
  for (size_t word = 0; word < cpus.word_count; ++word) {
    for (uint64_t bits = cpus.words[word]; set && bits != 0; bits &= bits - 1) {
      add(&set, word * 64 + (unsigned)__builtin_ctzll(bits));
    }
  }
  return set;
}

PyObject* from_cpus(corepin_cpus cpus) { return with_cpus(PyFrozenSet_New(NULL), cpus); }

PyObject* mutable_cpus(corepin_cpus cpus) { return with_cpus(PySet_New(NULL), cpus); }

PyObject* from_pool(uint32_t pool, corepin_cpus cpus, PyObject* shared) {
  return pool == COREPIN_POOL_SHARED ? Py_NewRef(shared) : from_cpus(cpus);
}

PyObject* from_text(corepin_text text) {
  return PyUnicode_DecodeUTF8(text.data, (Py_ssize_t)text.length, "replace");
}

PyObject* from_string(const char* string) {
  return from_text((corepin_text){string, strlen(string)});
}

PyObject* from_cgroup(const corepin_cgroup* cgroup) {
  PyObject* quota =
      cgroup->quota_us < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(cgroup->quota_us);
  return MAKE(cgroup_class, "NLII", quota, (long long)cgroup->period_us, cgroup->shares,
              cgroup->weight);
}

const char* role_name(uint32_t role) {
  switch ((corepin_role)role) {
    case COREPIN_ROLE_APP:
      return "app";
    case COREPIN_ROLE_INIT:
      return "init";
    case COREPIN_ROLE_SIDECAR:
      return "sidecar";
  }
  return NULL;
}

const char* qos_name(uint32_t qos) {
  switch ((corepin_qos)qos) {
    case COREPIN_QOS_BEST_EFFORT:
      return "BestEffort";
    case COREPIN_QOS_BURSTABLE:
      return "Burstable";
    case COREPIN_QOS_GUARANTEED:
      return "Guaranteed";
    case COREPIN_QOS_UNKNOWN:
      break;
  }
  return NULL;
}

void append(PyObject** list, PyObject* item) {
  if (!item || PyList_Append(*list, item) != 0) {
    Py_CLEAR(*list);
  }
  Py_XDECREF(item);
}
