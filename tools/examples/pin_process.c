/* Takes CPUs of this machine for the calling process, runs on them, and gives them back.
 *
 *   cc pin_process.c $(pkg-config --cflags --libs corepin) && ./a.out [CPU_COUNT]
 */
#define _GNU_SOURCE /* NOLINT: for sched_setaffinity() */
#include <corepin.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static int run_pinned(corepin_engine* engine, uint32_t count) {
  const corepin_text name = {"worker", 6};
  const corepin_request request = {.size = sizeof request, .count = count};
  uint64_t cpus[COREPIN_MAX_CPU_WORDS];
  corepin_grant grant = {.size = sizeof grant, .cpus = {cpus, COREPIN_MAX_CPU_WORDS}};
  corepin_error error = {.size = sizeof error};
  if (corepin_allocate(engine, name, &request, &grant, &error) != COREPIN_OK) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  /* The bitmap is laid out as the kernel expects. */
  const int pinned = sched_setaffinity(0, sizeof cpus, (const cpu_set_t*)cpus) == 0;
  if (pinned) {
    printf("running on CPU %d, one of %u granted\n", sched_getcpu(), grant.count);
  } else {
    perror("sched_setaffinity");
  }
  corepin_release(engine, name, grant.generation, 0, NULL, NULL);
  return pinned ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char** argv) {
  corepin_engine* engine = NULL;
  corepin_error error = {.size = sizeof error};
  if (corepin_open(NULL, &engine, &error) != COREPIN_OK) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }
  const int status = run_pinned(engine, argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 1);
  corepin_close(engine, NULL);
  return status;
}
