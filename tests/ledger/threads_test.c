/* Threads of a C program allocate and release through libcorepin.so, and mark each CPU that they
 * are given in a table of owners. Together they ask for more than the machine has. */
#include <corepin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, HELD_EACH = 4, ROUNDS = 20000, CPUS = 128, WORDS = CPUS / 64 };

#define CHECK(condition)                                                  \
  do {                                                                    \
    if (!(condition)) {                                                   \
      fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
      abort();                                                            \
    }                                                                     \
  } while (0)

typedef struct holding {
  char name[32];
  uint64_t generation; /* 0 while nothing is held */
  uint64_t cpus[WORDS];
} holding;

typedef struct worker {
  pthread_t thread;
  unsigned id; /* from 1 */
  unsigned granted;
  unsigned refused;
  holding held[HELD_EACH];
} worker;

static corepin_engine* engine;
static unsigned owners[CPUS];

static corepin_text text_of(const char* text) {
  const corepin_text result = {text, strlen(text)};
  return result;
}

/* Returns how many CPUs there are. */
static unsigned hand_over(const uint64_t* cpus, unsigned from, unsigned to) {
  unsigned count = 0;
  for (unsigned cpu = 0; cpu < CPUS; ++cpu) {
    if (cpus[cpu / 64] >> cpu % 64 & 1) {
      CHECK(cpu != 0); /* reserved */
      CHECK(__atomic_exchange_n(&owners[cpu], to, __ATOMIC_RELAXED) == from);
      ++count;
    }
  }
  return count;
}

static void take(worker* self, holding* held, unsigned round, unsigned count) {
  const corepin_request request = {.size = sizeof request, .count = count};
  corepin_grant grant = {.size = sizeof grant, .cpus = {held->cpus, WORDS}};
  corepin_error error = {.size = sizeof error};
  snprintf(held->name, sizeof held->name, "worker-%u/%u", self->id, round);
  const corepin_status status =
      corepin_allocate(engine, text_of(held->name), &request, &grant, &error);
  if (status == COREPIN_REFUSED) {
    CHECK(error.largest < count);
    ++self->refused;
    return;
  }
  CHECK(status == COREPIN_OK && grant.changed && grant.count == count);
  CHECK(hand_over(held->cpus, 0, self->id) == count);
  held->generation = grant.generation;
  ++self->granted;
}

static void give_back(const worker* self, holding* held) {
  if (held->generation != 0) {
    hand_over(held->cpus, self->id, 0);
    CHECK(corepin_release(engine, text_of(held->name), held->generation, 0, NULL, NULL) ==
          COREPIN_OK);
    held->generation = 0;
  }
}

static void* work(void* argument) {
  worker* const self = argument;
  uint32_t dice = self->id;
  for (unsigned round = 0; round < ROUNDS; ++round) {
    dice = dice * 1664525 + 1013904223;
    holding* const held = &self->held[(dice >> 16) % HELD_EACH];
    give_back(self, held);
    take(self, held, round, 1 + (dice >> 24) % (round % 64 == 0 ? CPUS : 8));
  }
  for (unsigned index = 0; index < HELD_EACH; ++index) {
    give_back(self, &self->held[index]);
  }
  return NULL;
}

int main(void) {
  const corepin_options options = {.size = sizeof options,
                                   .topology_text = text_of("package:2 numa:1 core:32 pu:2"),
                                   .max_callers = THREADS};
  CHECK(corepin_open(&options, &engine, NULL) == COREPIN_OK);

  static worker workers[THREADS];
  for (unsigned index = 0; index < THREADS; ++index) {
    workers[index].id = index + 1;
    CHECK(pthread_create(&workers[index].thread, NULL, work, &workers[index]) == 0);
  }
  uint64_t granted = 0;
  uint64_t refused = 0;
  for (unsigned index = 0; index < THREADS; ++index) {
    CHECK(pthread_join(workers[index].thread, NULL) == 0);
    granted += workers[index].granted;
    refused += workers[index].refused;
  }
  CHECK(granted > refused && refused > 0);

  corepin_info info = {.size = sizeof info};
  CHECK(corepin_get_info(engine, &info, NULL) == COREPIN_OK && info.version == 2 * granted);
  uint64_t held[WORDS];
  const corepin_cpu_buffer room = {held, WORDS};
  CHECK(corepin_get_cpus(engine, COREPIN_SET_HELD, COREPIN_ALL_NODES, room, NULL) == COREPIN_OK);
  CHECK(held[0] == 0 && held[1] == 0);
  CHECK(corepin_close(engine, NULL) == COREPIN_OK);
  return 0;
}
