// What the files of the extension share. Results are instances of the classes in corepin._types,
// and failures of those in corepin._errors.
//
// Functions follow CPython's convention: NULL, false or 0 means that an exception is set.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <corepin.h>
#include <pthread.h>
#include <stdbool.h>

// ---- classes.c ----------------------------------------------------------------------------------

// Those of corepin._types that are read or made here.
typedef struct {
  const char* name;
  PyTypeObject* type;
  PyObject* fields;  // their names, in order
} Class;

extern Class admission_class, capacity_class, cgroup_class, container_class, entry_class,
    finding_class, hint_class, hints_class, info_class, placement_class, pod_class, resources_class,
    snapshot_class;

bool load_classes(void);
bool is_instance(PyObject* object, const Class* expected);
// Takes the reference of `values`, a tuple of every field, which may be NULL.
PyObject* make_instance(const Class* made, PyObject* values);
// The same from Py_BuildValue's arguments.
#define MAKE(made, format, ...) make_instance(&(made), Py_BuildValue("(" format ")", __VA_ARGS__))

// ---- values.c -----------------------------------------------------------------------------------

extern PyObject* errors_module;

#define PARSE(format, keywords, ...) \
  PyArg_ParseTupleAndKeywords(args, kwargs, format, (char**)(keywords), __VA_ARGS__)
#define METHOD(function) (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

// These return NULL. `info` gives the ids of a refusal's nodes.
PyObject* set_exception(PyObject* exception);  // which may be NULL; takes its reference
PyObject* raise_error(const corepin_error* error, const corepin_info* info);
PyObject* raise_invalid(const char* format, ...);

// Only the first `count` words are set, so clear `count` alone for an empty set.
typedef struct {
  size_t count;
  uint64_t words[COREPIN_MAX_CPU_WORDS];
} Bitmap;

// Converters for the format "O&". None leaves the result as it was, except in to_u32 and to_text.
int to_u32(PyObject* object, void* result);
int to_optional_u32(PyObject* object, void* result);
int to_u64(PyObject* object, void* result);
int to_milliseconds(PyObject* seconds, void* result);
int to_text(PyObject* object, void* result);  // borrowed from `object`
int to_optional_text(PyObject* object, void* result);
int to_path(PyObject* bytes, void* result);  // a borrowed const char*
int to_bitmap(PyObject* object, void* result);

// The C interface numbers NUMA nodes by index, and Python by id.
bool to_node_index(const corepin_info* info, PyObject* id, uint32_t* index);
bool to_node_mask(const corepin_info* info, PyObject* ids, uint64_t* mask);
PyObject* from_node_mask(const corepin_info* info, uint64_t mask);

PyObject* from_text(corepin_text text);
PyObject* from_string(const char* string);
PyObject* from_cpus(corepin_cpus cpus);  // a frozenset
PyObject* mutable_cpus(corepin_cpus cpus);
// Where a container runs. Those in the shared pool all get `shared`.
PyObject* from_pool(uint32_t pool, corepin_cpus cpus, PyObject* shared);
PyObject* from_cgroup(const corepin_cgroup* cgroup);
const char* role_name(uint32_t role);
const char* qos_name(uint32_t qos);

// Appends `item`, which may be NULL, and takes its reference. On failure clears `*list`.
void append(PyObject** list, PyObject* item);

// ---- engine.c -----------------------------------------------------------------------------------

typedef struct {
  PyObject ob_base;
  corepin_engine* handle;  // NULL once close() has begun; guarded by the GIL
  corepin_engine* owned;   // NULL once close() has ended; guarded by `calls`
  pthread_rwlock_t calls;  // shared by the calls that run without the GIL
  pid_t process;
  corepin_info info;  // as it was at opening
} Engine;

extern PyTypeObject engine_type;

// One call into the library. No Python code may run between begin() and end(): it could close the
// engine.
typedef struct {
  Engine* engine;
  corepin_engine* handle;
  PyThreadState* thread;
  corepin_error error;
} Call;

// With `blocks`, other Python threads run until end().
bool begin(Call* call, Engine* engine, bool blocks);
bool end(Call* call, corepin_status status);
// As end(), for a call whose COREPIN_NOT_FOUND is an answer: 1, 0 if not found, or -1.
int end_lookup(Call* call, corepin_status status);

static inline bool waits_for_disk(const Engine* engine, uint32_t flags) {
  return engine->info.storage != COREPIN_STORAGE_MEMORY && (flags & COREPIN_NO_WAIT) == 0;
}

static inline uint32_t change_flags(int dry_run, int wait, int renew) {
  return (dry_run ? COREPIN_DRY_RUN : 0) | (wait ? 0 : COREPIN_NO_WAIT) |
         (renew ? COREPIN_RENEW : 0);
}

// `options` borrows from `fields`, a corepin._types.Options, and from `subset`.
bool to_options(PyObject* fields, corepin_options* options, Bitmap* subset);

// ---- grant.c ------------------------------------------------------------------------------------

typedef struct {
  PyVarObject ob_base;
  Engine* engine;
  PyObject* name;
  corepin_grant value;
  bool owns;  // leaving a `with` block releases it
  uint64_t words[];
} Grant;

extern PyTypeObject grant_type;

// A grant for the library to fill in.
Grant* new_grant(Engine* engine, PyObject* name);

// ---- requests.c, pods.c, state.c, host.c --------------------------------------------------------

PyObject* release(Engine* engine, corepin_text name, corepin_text container, uint64_t generation,
                  uint32_t flags);
PyObject* from_report(corepin_report* report);  // and frees it

PyObject* engine_allocate(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_resize(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_release(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_find(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_admit(Engine* self, PyObject* args);
PyObject* engine_find_pod(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_hints(Engine* self, PyObject* args);
PyObject* engine_snapshot(Engine* self, PyObject* unused);
PyObject* engine_wait_durable(Engine* self, PyObject* args, PyObject* kwargs);
PyObject* engine_open_report(Engine* self, PyObject* unused);
PyObject* engine_export_kubelet(Engine* self, PyObject* args);
PyObject* engine_enforce(Engine* self, PyObject* args);
PyObject* read_manifests(PyObject* module, PyObject* text);
PyObject* preview_open(PyObject* module, PyObject* fields);
PyObject* verify_state(PyObject* module, PyObject* path);
PyObject* read_state(PyObject* module, PyObject* path);
PyObject* import_kubelet(PyObject* module, PyObject* args);
PyObject* undo_enforcement(PyObject* module, PyObject* args);
