/* Replays the scenarios in the working directory through the C interface. */
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "step.h"

enum { kMaxThreads = 8, kMaxParallelSteps = 32 };

static glob_t scenarios;
static corepin_manifests* pods;

typedef struct {
  pthread_t id;
  Player* player;
  Step steps[kMaxParallelSteps];
  size_t step_count;
  uint32_t rounds;
  bool passed;
} Thread;

static bool next_step(FILE* file, Step* step) {
  char line[kLineSize];
  while (fgets(line, sizeof line, file)) {
    if (parse_step(line, step)) {
      return true;
    }
  }
  return false;
}

static bool run_threads(Thread* threads, size_t count, void* (*work)(void*)) {
  size_t started = 0;
  while (started < count &&
         pthread_create(&threads[started].id, NULL, work, &threads[started]) == 0) {
    ++started;
  }
  bool passed = started == count;
  for (size_t i = 0; i < started; ++i) {
    pthread_join(threads[i].id, NULL);
    passed &= threads[i].passed;
  }
  return passed;
}

static void* play_rounds(void* argument) {
  Thread* thread = argument;
  thread->passed = true;
  for (size_t i = 0; thread->passed && i < thread->rounds * thread->step_count; ++i) {
    thread->passed = play(thread->player, &thread->steps[i % thread->step_count]);
  }
  return NULL;
}

static bool play_parallel(Player* player, FILE* file, uint32_t rounds) {
  Thread threads[kMaxThreads] = {{0}};
  Step step;
  while (next_step(file, &step) && !is_command(&step, "end")) {
    const uint32_t index = number_argument(&step, "thread", kMaxThreads);
    if (index >= kMaxThreads || threads[index].step_count == kMaxParallelSteps) {
      return false;
    }
    threads[index].player = player;
    threads[index].rounds = rounds;
    threads[index].steps[threads[index].step_count++] = step;
  }
  return run_threads(threads, kMaxThreads, play_rounds);
}

static int remove_entry(const char* path, const struct stat* status, int type, struct FTW* place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

static bool replay(const char* path) {
  char state_dir[] = P_tmpdir "/corepin-scenario-XXXXXX";
  FILE* file = mkdtemp(state_dir) ? fopen(path, "r") : NULL;
  if (!file) {
    return false;
  }
  Player player = {.pods = pods, .state_dir = state_dir};
  bool passed = true;
  for (Step step; next_step(file, &step);) {
    passed &= is_command(&step, "parallel")
                  ? play_parallel(&player, file, number_argument(&step, "rounds", 0))
                  : play(&player, &step);
  }
  fclose(file);
  passed &= corepin_close(player.engine, NULL) == COREPIN_OK;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it changes directory only if asked to
  nftw(state_dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  printf("%s: %s\n", path, passed ? "ok" : "FAILED");
  return passed;
}

static void* replay_all(void* argument) {
  Thread* thread = argument;
  thread->passed = true;
  for (size_t i = 0; i < scenarios.gl_pathc; ++i) {
    thread->passed &= replay(scenarios.gl_pathv[i]);
  }
  return NULL;
}

static bool read_pods(void) {
  static char text[1 << 16];
  FILE* file = fopen("inputs/pods.yaml", "r");
  if (!file) {
    return false;
  }
  const corepin_text manifests = {text, fread(text, 1, sizeof text, file)};
  fclose(file);
  return corepin_manifests_read(manifests, &pods, NULL) == COREPIN_OK;
}

int main(void) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  if (glob("*.scenario", 0, NULL, &scenarios) != 0 || !read_pods()) {
    fputs("cannot read the scenarios and their pods\n", stderr);
    return EXIT_FAILURE;
  }
  static Thread threads[4];
  const bool passed = run_threads(threads, 1, replay_all) && run_threads(threads, 4, replay_all);
  corepin_manifests_free(pods);
  globfree(&scenarios);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
