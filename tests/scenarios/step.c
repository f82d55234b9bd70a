#include "step.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool parse_step(const char* line, Step* step) {
  const int length = (int)strcspn(line, "\n");
  const char* arrow = strstr(line, "->");
  const int call = arrow ? (int)(arrow - line) : length;
  snprintf(step->call, kLineSize, " %.*s ", call, line);
  snprintf(step->expected, kLineSize, "%s %.*s ", strstr(line, " status=") ? "" : " status=ok",
           arrow ? length - call - 2 : 0, arrow ? arrow + 2 : "");
  return length != 0 && line[0] != '#';
}

bool is_command(const Step* step, const char* command) {
  const size_t length = strlen(command);
  return strncmp(step->call + 1, command, length) == 0 && step->call[length + 1] == ' ';
}

corepin_text text_argument(const Step* step, const char* key) {
  char start[kLineSize];
  const int length = snprintf(start, sizeof start, " %s=", key);
  const char* found = strstr(step->call, start);
  return found ? (corepin_text){found + length, strcspn(found + length, " ")} : (corepin_text){0};
}

bool argument_is(const Step* step, const char* key, const char* value) {
  const corepin_text text = text_argument(step, key);
  return text.data && text.length == strlen(value) && memcmp(text.data, value, text.length) == 0;
}

uint32_t number_argument(const Step* step, const char* key, uint32_t absent) {
  const corepin_text text = text_argument(step, key);
  return text.data ? (uint32_t)strtoul(text.data, NULL, 10) : absent;
}

corepin_cpus set_argument(const Step* step, const char* key, Set* room) {
  *room = (Set){{0}};
  char* next = (char*)text_argument(step, key).data;
  if (!next) {
    return (corepin_cpus){0};
  }
  do {
    unsigned long number = strtoul(next, &next, 10);
    const unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : number;
    for (; number <= last; ++number) {
      room->words[number / 64] |= UINT64_C(1) << number % 64;
    }
  } while (*next++ == ',');
  return (corepin_cpus){room->words, COREPIN_MAX_CPU_WORDS};
}

void say(Facts* facts, const char* format, ...) {
  const size_t used = strlen(facts->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(facts->text + used, kFactsSize - used, format, arguments);
  va_end(arguments);
}

static bool has(corepin_cpus set, size_t number) {
  return number / 64 < set.word_count && (set.words[number / 64] >> number % 64 & 1) != 0;
}

void say_set(Facts* facts, corepin_cpus set) {
  const char* separator = "";
  for (size_t number = 0; number < set.word_count * 64; ++number) {
    if (!has(set, number)) {
      continue;
    }
    say(facts, "%s%zu", separator, number);
    separator = ",";
    if (!has(set, number + 1)) {
      continue;
    }
    while (has(set, number + 1)) {
      ++number;
    }
    say(facts, "-%zu", number);
  }
}

bool matches(const Step* step, Facts* facts) {
  say(facts, " ");
  for (const char* space = step->expected; space[1] != '\0'; space = strchr(space + 1, ' ')) {
    const size_t length = strcspn(space + 1, " ");
    if (length != 0 && !memmem(facts->text, strlen(facts->text), space, length + 2)) {
      fprintf(stderr, "%s\n  lacks%.*s\n  in%s\n", step->call, (int)length + 1, space, facts->text);
      return false;
    }
  }
  return true;
}
