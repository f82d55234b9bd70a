// Instances of the classes in corepin._types.
#include "native.h"

Class admission_class = {.name = "Admission"};
Class capacity_class = {.name = "Capacity"};
Class cgroup_class = {.name = "Cgroup"};
Class container_class = {.name = "Container"};
Class entry_class = {.name = "Entry"};
Class finding_class = {.name = "Finding"};
Class hint_class = {.name = "Hint"};
Class hints_class = {.name = "Hints"};
Class info_class = {.name = "Info"};
Class placement_class = {.name = "Placement"};
Class pod_class = {.name = "Pod"};
Class resources_class = {.name = "Resources"};
Class snapshot_class = {.name = "Snapshot"};

bool load_classes(void) {
  Class* const all[] = {&admission_class, &capacity_class,
                        &cgroup_class,    &container_class,
                        &entry_class,     &finding_class,
                        &hint_class,      &hints_class,
                        &info_class,      &placement_class,
                        &pod_class,       &resources_class,
                        &snapshot_class,  NULL};
  PyObject* module = PyImport_ImportModule("corepin._types");
  bool loaded = module != NULL;
  for (Class* const* each = all; loaded && *each; ++each) {
    PyObject* type = PyObject_GetAttrString(module, (*each)->name);
    (*each)->type = (PyTypeObject*)type;
    (*each)->fields = type ? PyObject_GetAttrString(type, "__match_args__") : NULL;
    loaded = (*each)->fields != NULL;
  }
  Py_XDECREF(module);
  return loaded;
}

bool is_instance(PyObject* object, const Class* expected) {
  const bool matches = PyObject_TypeCheck(object, expected->type);
  if (!matches) {
    PyErr_Format(PyExc_TypeError, "expected corepin.%s, not %s", expected->name,
                 Py_TYPE(object)->tp_name);
  }
  return matches;
}

// What the constructor of a named tuple or a dataclass does. Theirs are written in Python, and cost
// several times as much as a call into the library.
PyObject* make_instance(const Class* made, PyObject* values) {
  if (!values) {
    return NULL;
  }
  const Py_ssize_t count = PyTuple_GET_SIZE(made->fields);
  PyObject* instance = NULL;
  if (PyTuple_GET_SIZE(values) != count) {
    PyErr_Format(PyExc_SystemError, "corepin.%s has other fields than expected", made->name);
  } else if (PyType_FastSubclass(made->type, Py_TPFLAGS_TUPLE_SUBCLASS)) {
    PyObject* arguments = PyTuple_Pack(1, values);
    instance = arguments ? PyTuple_Type.tp_new(made->type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
  } else {
    instance = made->type->tp_alloc(made->type, 0);
    for (Py_ssize_t i = 0; instance && i < count; ++i) {
      if (PyObject_GenericSetAttr(instance, PyTuple_GET_ITEM(made->fields, i),
                                  PyTuple_GET_ITEM(values, i)) != 0) {
        Py_CLEAR(instance);
      }
    }
  }
  Py_DECREF(values);
  return instance;
}
