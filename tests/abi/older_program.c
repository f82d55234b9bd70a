/* A program built against a header whose structs were shorter. It has declarations of its own, and
 * each struct ends where an inaccessible page begins, so one byte too many kills it. */
#define _DEFAULT_SOURCE /* NOLINT: for MAP_ANONYMOUS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  const char* data;
  size_t length;
} text;
typedef struct {
  uint32_t size, status;
  char message[1024];
} old_error;
typedef struct {
  uint32_t size, flags;
  const char* topology_path;
  text topology_text;
} old_options;
typedef struct {
  uint32_t size, cpu_count;
} old_info;
typedef struct {
  uint32_t size, flags, count;
} old_request;
typedef struct {
  uint32_t size, pool;
  uint64_t* words;
  size_t word_count;
} old_grant;
typedef struct {
  text name;
  int64_t cpu_request, cpu_limit, memory_request, memory_limit;
} old_container;
typedef struct {
  uint32_t size, qos;
  text name, name_space;
  const old_container* containers;
  uint32_t container_count, container_size;
} old_pod;
typedef struct {
  char name[64];
  uint32_t role, pool, count;
} old_placement;
typedef struct {
  uint32_t size, placement_size;
  old_placement* placements;
  uint64_t* placement_cpus;
  uint32_t capacity, cpu_words;
} old_admission;

int corepin_open(const old_options*, void**, old_error*);
int corepin_get_info(const void*, old_info*, old_error*);
int corepin_allocate(void*, text, const old_request*, old_grant*, old_error*);
int corepin_admit(void*, const old_pod*, uint32_t, old_admission*, old_error*);
int corepin_close(void*, old_error*);

#define TEXT(literal) {literal, sizeof(literal) - 1}
#define GUARDED(type, ...) ((type*)guarded(&(type){__VA_ARGS__}, sizeof(type)))
#define EXPECT(condition) expect(condition, #condition)

static void expect(int holds, const char* condition) {
  if (!holds) {
    fprintf(stderr, "not so: %s\n", condition);
    abort();
  }
}

static void* guarded(const void* value, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return memcpy(pages + page - size, value, size);
}

static void admit_a_pod(void* engine, old_error* error) {
  typedef struct {
    old_container at[2];
  } containers;
  typedef struct {
    old_placement at[2];
  } placements;
  const containers* asked =
      GUARDED(containers, {{TEXT("a"), 0, 1000, 0, 1}, {TEXT("b"), 0, 2000, 0, 1}});
  placements* placed = GUARDED(placements, {{"", 0, 0, 0}});
  const old_pod* pod = GUARDED(old_pod, sizeof(old_pod), 0, TEXT("pod"), TEXT("default"), asked->at,
                               2, sizeof(old_container));
  old_admission* admission =
      GUARDED(old_admission, sizeof(old_admission), sizeof(old_placement), placed->at, NULL, 2, 0);
  EXPECT(corepin_admit(engine, pod, 0, admission, error) == 0);
  EXPECT(strcmp(placed->at[1].name, "b") == 0 && placed->at[0].count == 1 &&
         placed->at[1].count == 2);
}

int main(void) {
  void* engine = NULL;
  old_error* error = GUARDED(old_error, sizeof(old_error), 0, "");
  const old_options* options =
      GUARDED(old_options, sizeof(old_options), 0, NULL, TEXT("pack:1 core:4 pu:2"));
  EXPECT(corepin_open(options, &engine, error) == 0);

  old_info* info = GUARDED(old_info, sizeof(old_info), 0);
  EXPECT(corepin_get_info(engine, info, error) == 0 && info->cpu_count == 8);

  uint64_t cpus = 0;
  old_request* request = GUARDED(old_request, sizeof(old_request), 0, 2);
  old_grant* grant = GUARDED(old_grant, sizeof(old_grant), 0, &cpus, 1);
  EXPECT(corepin_allocate(engine, (text)TEXT("a"), request, grant, error) == 0);
  EXPECT(__builtin_popcountll(cpus) == 2 && grant->pool == 1 && grant->size == sizeof *grant);

  request->count = 100;
  EXPECT(corepin_allocate(engine, (text)TEXT("b"), request, grant, error) == 1);
  EXPECT(error->status == 1 && strstr(error->message, "100") != NULL);

  admit_a_pod(engine, error);
  return corepin_close(engine, error);
}
