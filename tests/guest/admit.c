/* A container runtime in miniature, for the guest:
 *
 *   admit STATE_DIR CONFIG MANIFEST [SHARED_CGROUP [POD CONTAINER CGROUP]]
 *
 * admits the pods of MANIFEST (text, not a file) and then enforces the state on the cgroups. */
#include <corepin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static corepin_error error = {.size = sizeof error};

static void check(corepin_status status) {
  if (status != COREPIN_OK) {
    fprintf(stderr, "%s: %s\n", corepin_status_name(status), error.message);
    _Exit(1);
  }
}

static corepin_text text(const char* string) { return (corepin_text){string, strlen(string)}; }

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5 && argc != 8) {
    return 2;
  }
  const corepin_options options = {
      .size = sizeof options, .state_dir = argv[1], .config_path = argv[2]};
  corepin_engine* engine = NULL;
  check(corepin_open(&options, &engine, &error));

  corepin_manifests* pods = NULL;
  check(corepin_manifests_read(text(argv[3]), &pods, &error));
  for (size_t i = 0; corepin_manifests_get(pods, i) != NULL; ++i) {
    check(corepin_admit(engine, corepin_manifests_get(pods, i), 0, NULL, &error));
  }
  corepin_manifests_free(pods);

  corepin_target targets[2] = {{0}};
  corepin_enforcement enforcement = {
      .size = sizeof enforcement, .targets = targets, .target_size = sizeof *targets};
  if (argc > 4) {
    targets[enforcement.target_count++].cgroup = argv[4];
  }
  if (argc > 5) {
    targets[enforcement.target_count++] =
        (corepin_target){.cgroup = argv[7], .name = text(argv[5]), .container = text(argv[6])};
  }
  check(corepin_enforce(engine, &enforcement, NULL, &error));
  check(corepin_close(engine, &error));
  return 0;
}
