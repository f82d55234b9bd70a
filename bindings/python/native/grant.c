// A grant keeps the library's answer as it came, and makes Python objects only when asked.
#include "native.h"

Grant* new_grant(Engine* engine, PyObject* name) {
  Grant* grant = PyObject_GC_NewVar(Grant, &grant_type, engine->info.cpu_words);
  if (!grant) {
    return NULL;
  }
  grant->engine = (Engine*)Py_NewRef(engine);
  grant->name = Py_NewRef(name);
  grant->value =
      (corepin_grant){.size = sizeof grant->value, .cpus = {grant->words, engine->info.cpu_words}};
  grant->owns = false;
  PyObject_GC_Track(grant);
  return grant;
}

static int grant_traverse(Grant* self, visitproc visit, void* arg) {
  Py_VISIT(self->engine);
  Py_VISIT(self->name);
  return 0;
}

static void grant_dealloc(Grant* self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(self->engine);
  Py_DECREF(self->name);
  PyObject_GC_Del(self);
}

static PyObject* get_name(Grant* self, void* Py_UNUSED(closure)) { return Py_NewRef(self->name); }

static PyObject* get_cpus(Grant* self, void* Py_UNUSED(closure)) {
  return mutable_cpus((corepin_cpus){self->words, self->value.cpus.word_count});
}

static PyObject* get_pool(Grant* self, void* Py_UNUSED(closure)) {
  return from_string(corepin_pool_name(self->value.pool));
}

static PyObject* get_generation(Grant* self, void* Py_UNUSED(closure)) {
  return PyLong_FromUnsignedLongLong(self->value.generation);
}

static PyObject* get_version(Grant* self, void* Py_UNUSED(closure)) {
  return PyLong_FromUnsignedLongLong(self->value.version);
}

static PyObject* get_changed(Grant* self, void* Py_UNUSED(closure)) {
  return PyBool_FromLong(self->value.changed);
}

static PyObject* grant_repr(Grant* self) {
  PyObject* cpus = get_cpus(self, NULL);
  if (!cpus) {
    return NULL;
  }
  PyObject* text = PyUnicode_FromFormat("Grant(name=%R, cpus=%R, pool='%s')", self->name, cpus,
                                        corepin_pool_name(self->value.pool));
  Py_DECREF(cpus);
  return text;
}

static Py_hash_t grant_hash(Grant* self) { return PyObject_Hash(self->name); }

static PyObject* grant_compare(Grant* self, PyObject* object, int operation) {
  if (!Py_IS_TYPE(object, &grant_type) || (operation != Py_EQ && operation != Py_NE)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  const Grant* other = (const Grant*)object;
  const size_t words = self->value.cpus.word_count;
  const bool equal = self->value.generation == other->value.generation &&
                     words == other->value.cpus.word_count &&
                     memcmp(self->words, other->words, words * sizeof *self->words) == 0 &&
                     PyUnicode_Compare(self->name, other->name) == 0;
  return PyBool_FromLong(equal == (operation == Py_EQ));
}

static PyObject* grant_enter(Grant* self, PyObject* Py_UNUSED(unused)) { return Py_NewRef(self); }

static PyObject* grant_exit(Grant* self, PyObject* Py_UNUSED(args)) {
  if (!self->owns) {
    Py_RETURN_NONE;
  }
  corepin_text name;
  if (!to_text(self->name, &name)) {
    return NULL;
  }
  PyObject* released = release(self->engine, name, (corepin_text){0}, self->value.generation, 0);
  if (!released) {
    return NULL;
  }
  Py_DECREF(released);
  Py_RETURN_NONE;
}

// For allocations(), which reads them all from one snapshot.
static PyObject* grant_restore(PyObject* Py_UNUSED(type), PyObject* args) {
  Engine* engine = NULL;
  PyObject* name = NULL;
  PyObject* cpus = NULL;
  const char* pool = NULL;
  uint64_t generation = 0;
  uint64_t version = 0;
  Bitmap bitmap = {0};
  if (!PyArg_ParseTuple(args, "O!UO!sO&O&", &engine_type, &engine, &name, &PyFrozenSet_Type, &cpus,
                        &pool, to_u64, &generation, to_u64, &version) ||
      (PySet_GET_SIZE(cpus) != 0 && !to_bitmap(cpus, &bitmap))) {
    return NULL;
  }
  Grant* grant = new_grant(engine, name);
  if (!grant) {
    return NULL;
  }
  for (size_t word = 0; word < engine->info.cpu_words; ++word) {
    grant->words[word] = bitmap.words[word];
  }
  for (uint32_t known = COREPIN_POOL_SHARED; known <= COREPIN_POOL_POD; ++known) {
    if (strcmp(corepin_pool_name(known), pool) == 0) {
      grant->value.pool = known;
    }
  }
  grant->value.generation = generation;
  grant->value.version = version;
  return (PyObject*)grant;
}

static PyMethodDef methods[] = {
    {"__enter__", (PyCFunction)grant_enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)grant_exit, METH_VARARGS,
     "Release the grant, if the call that returned it made or renewed it."},
    {"_restore", grant_restore, METH_VARARGS | METH_STATIC, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"name", (getter)get_name, NULL, "The name that it is held under.", NULL},
    {"cpus", (getter)get_cpus, NULL, "A new set of the kernel's CPU numbers.", NULL},
    {"pool", (getter)get_pool, NULL, "The pool that the CPUs are from.", NULL},
    {"generation", (getter)get_generation, NULL, "Tells it from others that had its name.", NULL},
    {"version", (getter)get_version, NULL, "For Engine.wait_durable().", NULL},
    {"changed", (getter)get_changed, NULL, "False for a repeat, a dry run and a look-up.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject grant_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "corepin.Grant",
    .tp_doc = "CPUs held under a name.",
    .tp_basicsize = offsetof(Grant, words),
    .tp_itemsize = sizeof(uint64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_dealloc = (destructor)grant_dealloc,
    .tp_traverse = (traverseproc)grant_traverse,
    .tp_repr = (reprfunc)grant_repr,
    .tp_hash = (hashfunc)grant_hash,
    .tp_richcompare = (richcmpfunc)grant_compare,
    .tp_methods = methods,
    .tp_getset = properties,
};
