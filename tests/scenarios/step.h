/* One line of a scenario, and the facts of its answer. The README has the format. */
#pragma once

#include <corepin.h>
#include <stdbool.h>

enum { kLineSize = 512, kFactsSize = 4096 };

/* A word is found as " key=" or " key=value ", so both texts start and end with a space. */
typedef struct {
  char call[kLineSize];
  char expected[kLineSize];
} Step;

typedef struct {
  char text[kFactsSize];
} Facts;

typedef struct {
  uint64_t words[COREPIN_MAX_CPU_WORDS];
} Set;

typedef struct {
  corepin_engine* engine;
  corepin_info info;
  const corepin_manifests* pods;
  const char* state_dir;
  uint64_t remembered;
} Player;

/* False for a blank line or a comment. */
bool parse_step(const char* line, Step* step);
bool is_command(const Step* step, const char* command);
corepin_text text_argument(const Step* step, const char* key);
bool argument_is(const Step* step, const char* key, const char* value);
uint32_t number_argument(const Step* step, const char* key, uint32_t absent);
corepin_cpus set_argument(const Step* step, const char* key, Set* room);

/* A fact starts with a space. */
__attribute__((format(printf, 2, 3))) void say(Facts* facts, const char* format, ...);
void say_set(Facts* facts, corepin_cpus set);

/* Makes the call. False, with a message, if the answer is not the one expected. */
bool play(Player* player, const Step* step);
bool matches(const Step* step, Facts* facts);
