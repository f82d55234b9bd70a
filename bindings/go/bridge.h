/* What every file of the Go binding shares on the C side.
 *
 * Go calls small wrappers, not the library, for two reasons. cgo forbids passing a Go struct that
 * holds Go pointers, so wrappers take scalars and flat buffers and build the ABI's structs on the
 * C stack. And Go would have to zero a corepin_error for every call, which costs as much as the
 * call; here it is left unset, and copied out only on failure. */
#ifndef COREPIN_GO_BRIDGE_H
#define COREPIN_GO_BRIDGE_H

#include <corepin.h>
#include <stdlib.h>
#include <string.h>

/* 0 on success; otherwise the address of a corepin_error that the caller frees. An integer, like
 * the engine, because cgo checks every pointer that might lead to Go memory. */
typedef uintptr_t failure;
#define FAILURE_WITHOUT_MEMORY 1

static inline failure keep_error(const corepin_error* error) {
  void* copy = malloc(sizeof *error);
  return copy ? (failure)memcpy(copy, error, sizeof *error) : FAILURE_WITHOUT_MEMORY;
}

static inline void take_error(failure kept, corepin_error* error) {
  *error = *(corepin_error*)kept;
  free((void*)kept);
}

/* Calls `function` with these arguments and an error, and yields a failure. */
#define TRY(function, ...)                                                \
  __extension__({                                                         \
    corepin_error error;                                                  \
    error.size = sizeof error;                                            \
    function(__VA_ARGS__, &error) == COREPIN_OK ? 0 : keep_error(&error); \
  })

#define ENGINE(handle) ((corepin_engine*)(handle))

static inline corepin_text text_of(_GoString_ text) {
  return (corepin_text){_GoStringPtr(text), _GoStringLen(text)};
}

#endif /* COREPIN_GO_BRIDGE_H */
