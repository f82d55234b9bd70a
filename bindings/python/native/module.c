// corepin._native: the C interface as Python objects. The library is linked in.
#include "native.h"

static PyMethodDef functions[] = {
    {"read_manifests", read_manifests, METH_O, NULL},
    {"preview_open", preview_open, METH_O, NULL},
    {"verify_state", verify_state, METH_O, NULL},
    {"read_state", read_state, METH_O, NULL},
    {"import_kubelet", import_kubelet, METH_VARARGS, NULL},
    {"undo_enforcement", undo_enforcement, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "corepin._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {  // NOLINT: the name is CPython's
  if (!load_classes()) {
    return NULL;
  }
  errors_module = PyImport_ImportModule("corepin._errors");
  if (!errors_module) {
    return NULL;
  }
  PyObject* module = PyModule_Create(&definition);
  if (module &&
      (PyModule_AddType(module, &engine_type) != 0 || PyModule_AddType(module, &grant_type) != 0 ||
       PyModule_AddStringConstant(module, "VERSION", corepin_version()) != 0 ||
       PyModule_AddIntConstant(module, "ABI_VERSION", corepin_abi_version()) != 0)) {
    Py_CLEAR(module);
  }
  return module;
}
