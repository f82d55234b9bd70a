/* The scenarios' commands, as calls of the C interface. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "step.h"

#define TEXT(text) (int)(text).length, (text).length != 0 ? (text).data : ""

enum { kRoom = 8 }; /* for containers and hints */

typedef struct {
  Player* player;
  corepin_engine* engine;
  const Step* step;
  corepin_text name;
  corepin_text container;
  uint32_t flags;
  Facts facts;
  corepin_error error;
} Call;

static uint32_t flag(const Step* step, const char* key, uint32_t value) {
  return number_argument(step, key, 0) * value;
}

/* An id that the machine lacks gives an index that it lacks. */
static uint32_t node_index(const Call* call, uint32_t id) {
  const corepin_info* info = &call->player->info;
  uint32_t index = 0;
  while (index < info->node_count && info->node_ids[index] != id) {
    ++index;
  }
  return id == COREPIN_ALL_NODES ? id : index;
}

static void say_nodes(Call* call, uint64_t mask) {
  uint64_t ids = 0;
  for (uint32_t index = 0; index < call->player->info.node_count; ++index) {
    ids |= (mask >> index & 1) << call->player->info.node_ids[index];
  }
  say_set(&call->facts, (corepin_cpus){&ids, 1});
}

static void say_cpus(Call* call, const char* prefix, const char* key, const Set* set) {
  say(&call->facts, " %s%s=", prefix, key);
  say_set(&call->facts, (corepin_cpus){set->words, call->player->info.cpu_words});
}

static corepin_status say_report(Call* call, corepin_status status, corepin_report* report) {
  say(&call->facts, " findings=");
  for (size_t i = 0; corepin_report_get(report, i); ++i) {
    const corepin_finding* found = corepin_report_get(report, i);
    say(&call->facts, "%s%.*s:%.*s:", i ? ";" : "", TEXT(found->kind), TEXT(found->subject));
    say_set(&call->facts, found->before);
    say(&call->facts, ":");
    say_set(&call->facts, found->after);
  }
  corepin_report_free(report);
  return status;
}

static const corepin_pod* pod_argument(const Call* call) {
  const corepin_text name = text_argument(call->step, "pod");
  for (size_t i = 0;; ++i) {
    const corepin_pod* pod = corepin_manifests_get(call->player->pods, i);
    if (!pod ||
        (pod->name.length == name.length && memcmp(pod->name.data, name.data, name.length) == 0)) {
      return pod;
    }
  }
}

static corepin_status open_engine(Call* call) {
  const Step* step = call->step;
  Player* player = call->player;
  char topology[kLineSize];
  char config[kLineSize];
  snprintf(topology, kLineSize, "inputs/%.*s", TEXT(text_argument(step, "topology")));
  snprintf(config, kLineSize, "inputs/%.*s", TEXT(text_argument(step, "config")));
  Set subset;
  const corepin_options options = {
      .size = sizeof options,
      .flags = flag(step, "plain_writes", COREPIN_OPEN_PLAIN_WRITES),
      .topology_path = topology,
      .config_path = config,
      .state_dir = number_argument(step, "state", 0) ? player->state_dir : NULL,
      .subset = set_argument(step, "subset", &subset),
      .max_pods = number_argument(step, "max_pods", 0)};
  corepin_status status = COREPIN_OK;
  if (is_command(step, "preview")) {
    corepin_report* report = NULL;
    status = corepin_preview_open(&options, &report, &call->error);
    return say_report(call, status, report);
  }
  if (is_command(step, "open_second")) {
    corepin_engine* second = NULL;
    status = corepin_open(&options, &second, &call->error);
    corepin_close(second, NULL);
    return status;
  }
  status = corepin_close(player->engine, &call->error);
  player->engine = NULL;
  if (status == COREPIN_OK) {
    status = corepin_open(&options, &player->engine, &call->error);
  }
  player->info.size = sizeof player->info;
  return status ? status : corepin_get_info(player->engine, &player->info, &call->error);
}

static corepin_status report(Call* call) {
  corepin_report* found = NULL;
  const corepin_status status = corepin_open_report(call->engine, &found, &call->error);
  return say_report(call, status, found);
}

static corepin_status info(Call* call) {
  corepin_info now = {.size = sizeof now};
  const corepin_status status = corepin_get_info(call->engine, &now, &call->error);
  if (status == COREPIN_OK && is_command(call->step, "wait_durable")) {
    return corepin_wait_durable(call->engine, now.version, 0, &call->error);
  }
  say(&call->facts,
      " cpu_count=%u version=%" PRIu64 " in_memory=%d durable=%d nodes=", now.cpu_count,
      now.version, now.storage == COREPIN_STORAGE_MEMORY, now.durable_version == now.version);
  say_nodes(call, UINT64_MAX);
  return status;
}

static corepin_status allocate(Call* call, corepin_grant* grant) {
  const Step* step = call->step;
  Set exact;
  Set within;
  Set ids;
  uint32_t counts[COREPIN_MAX_NODES] = {0};
  corepin_request request = {.size = sizeof request,
                             .flags = call->flags | flag(step, "isolated", COREPIN_ISOLATED) |
                                      flag(step, "require_nodes", COREPIN_REQUIRE_NODES),
                             .count = number_argument(step, "count", 0),
                             .exact = set_argument(step, "exact", &exact),
                             .within = set_argument(step, "within", &within)};
  set_argument(step, "nodes", &ids);
  for (uint32_t id = 0; id < 64; ++id) {
    request.nodes |= (ids.words[0] >> id & 1) << node_index(call, id);
  }
  char* next = (char*)text_argument(step, "node_counts").data;
  if (next) {
    do {
      const uint32_t index = node_index(call, (uint32_t)strtoul(next, &next, 10));
      counts[index] = (uint32_t)strtoul(next + 1, &next, 10);
    } while (*next++ == ',');
    request.node_counts = counts;
    request.node_counts_length = call->player->info.node_count;
  }
  return corepin_allocate(call->engine, call->name, &request, grant, &call->error);
}

static corepin_status grant(Call* call) {
  Set cpus;
  corepin_grant answer = {.size = sizeof answer, .cpus = {cpus.words, COREPIN_MAX_CPU_WORDS}};
  corepin_status status = COREPIN_OK;
  if (is_command(call->step, "allocate")) {
    status = allocate(call, &answer);
  } else if (is_command(call->step, "resize")) {
    status =
        corepin_resize(call->engine, call->name, call->container,
                       number_argument(call->step, "count", 0), call->flags, &answer, &call->error);
  } else {
    status = corepin_find(call->engine, call->name, call->container, &answer, &call->error);
  }
  if (status != COREPIN_OK) {
    return status;
  }
  if (number_argument(call->step, "remember", 0)) {
    call->player->remembered = answer.generation;
  }
  say_cpus(call, "", "cpus", &cpus);
  say(&call->facts, " pool=%s changed=%u", corepin_pool_name(answer.pool), answer.changed);
  return status;
}

static corepin_status release(Call* call) {
  const uint64_t generation =
      number_argument(call->step, "remembered", 0) ? call->player->remembered : 0;
  return call->container.data
             ? corepin_release_container(call->engine, call->name, call->container, generation,
                                         call->flags, NULL, &call->error)
             : corepin_release(call->engine, call->name, generation, call->flags, NULL,
                               &call->error);
}

static corepin_status admission(Call* call) {
  static const char* const classes[] = {"", "BestEffort", "Burstable", "Guaranteed"};
  corepin_placement placements[kRoom];
  Set cpus[kRoom];
  Set own;
  Set shared;
  corepin_admission answer = {.size = sizeof answer,
                              .placement_size = sizeof *placements,
                              .placements = placements,
                              .placement_cpus = (uint64_t*)cpus,
                              .capacity = kRoom,
                              .cpu_words = COREPIN_MAX_CPU_WORDS,
                              .pod_cpus = {own.words, COREPIN_MAX_CPU_WORDS},
                              .shared = {shared.words, COREPIN_MAX_CPU_WORDS}};
  const uint32_t index = number_argument(call->step, "index", COREPIN_WHOLE_POD);
  corepin_status status = COREPIN_OK;
  if (is_command(call->step, "find_pod")) {
    status = corepin_find_pod(call->engine, call->name, &answer, &call->error);
  } else if (index == COREPIN_WHOLE_POD) {
    status = corepin_admit(call->engine, pod_argument(call), call->flags, &answer, &call->error);
  } else {
    status = corepin_admit_container(call->engine, pod_argument(call), index, call->flags, &answer,
                                     &call->error);
  }
  if (status != COREPIN_OK) {
    return status;
  }
  Facts* facts = &call->facts;
  say_cpus(call, "", "pod_cpus", &own);
  say_cpus(call, "", "shared", &shared);
  say(facts, " qos=%s changed=%" PRIu64 " quota=%" PRId64 " containers=", classes[answer.qos],
      answer.changed, answer.cgroup.quota_us);
  for (uint32_t i = 0; i < answer.count; ++i) {
    say(facts, "%s%s", i ? "," : "", placements[i].name);
  }
  for (uint32_t i = 0; i < answer.count; ++i) {
    const char* name = placements[i].name;
    const corepin_cgroup* cgroup = &placements[i].cgroup;
    say_cpus(call, name, ".cpus", &cpus[i]);
    say(facts, " %s.pool=%s", name, corepin_pool_name(placements[i].pool));
    say(facts, " %s.isolated_ignored=%u", name, placements[i].isolated_ignored);
    say(facts, " %s.quota=%" PRId64 " %s.period=%" PRId64, name, cgroup->quota_us, name,
        cgroup->period_us);
    say(facts, " %s.shares=%u %s.weight=%u", name, cgroup->shares, name, cgroup->weight);
  }
  return status;
}

static corepin_status hints(Call* call) {
  corepin_hint room[kRoom];
  corepin_hints answer = {.size = sizeof answer, .capacity = kRoom, .hints = room};
  const uint32_t index = number_argument(call->step, "index", COREPIN_WHOLE_POD);
  const corepin_status status =
      corepin_get_hints(call->engine, pod_argument(call), index, &answer, &call->error);
  say(&call->facts, " any_node=%u hints=", answer.any_node);
  for (uint32_t i = 0; i < answer.count; ++i) {
    say(&call->facts, "%s", i ? ";" : "");
    say_nodes(call, room[i].nodes);
    say(&call->facts, "%s", room[i].preferred ? "*" : "");
  }
  return status;
}

static corepin_status cpus(Call* call) {
  static const char* const sets[] = {"online",      "reserved", "isolated",
                                     "allocatable", "shared",   "held"};
  uint32_t set = 0;
  while (set <= COREPIN_SET_HELD && !argument_is(call->step, "set", sets[set])) {
    ++set;
  }
  const uint32_t node = node_index(call, number_argument(call->step, "node", COREPIN_ALL_NODES));
  Set answer = {{0}};
  const corepin_cpu_buffer buffer = {answer.words, COREPIN_MAX_CPU_WORDS};
  const corepin_status status = corepin_get_cpus(call->engine, set, node, buffer, &call->error);
  say_cpus(call, "", "cpus", &answer);
  return status;
}

static corepin_status capacity(Call* call) {
  const uint32_t node = node_index(call, number_argument(call->step, "node", COREPIN_ALL_NODES));
  corepin_capacity left = {.size = sizeof left};
  const corepin_status status = corepin_get_capacity(call->engine, node, &left, &call->error);
  say(&call->facts,
      " cpus=%u exclusive_allocatable=%u exclusive_free=%u isolated_allocatable=%u isolated_free=%u"
      " free_cores=%u largest_request=%u allocatable_milli=%" PRId64 " requested_milli=%" PRId64,
      left.cpus, left.exclusive_allocatable, left.exclusive_free, left.isolated_allocatable,
      left.isolated_free, left.free_cores, left.largest_request, left.allocatable_milli,
      left.requested_milli);
  return status;
}

static corepin_status snapshot(Call* call) {
  corepin_snapshot* taken = NULL;
  const corepin_status status = corepin_snapshot_take(call->engine, &taken, &call->error);
  say(&call->facts, " shared=");
  say_set(&call->facts, corepin_snapshot_shared(taken));
  say(&call->facts, " entries=");
  for (size_t i = 0; corepin_snapshot_get(taken, i); ++i) {
    const corepin_entry* entry = corepin_snapshot_get(taken, i);
    say(&call->facts, "%s%.*s%s%.*s:%s:", i ? ";" : "", TEXT(entry->name), entry->is_pod ? "/" : "",
        TEXT(entry->container), corepin_pool_name(entry->pool));
    say_set(&call->facts, entry->cpus);
  }
  corepin_snapshot_free(taken);
  return status;
}

static void say_refusal(Facts* facts, const corepin_error* error) {
  say(facts, " reason=%s permanent=%u asked=%u largest=%u container=%s holder=%s",
      corepin_reason_name(error->reason), error->permanent, error->asked, error->largest,
      error->container, error->holder);
  for (uint32_t i = 0; i < error->node_count; ++i) {
    say(facts, "%s%u", i ? "," : " free_cpus=", error->free_cpus[i]);
  }
  for (uint32_t i = 0; i < error->node_count; ++i) {
    say(facts, "%s%u", i ? "," : " free_cores=", error->free_cores[i]);
  }
}

bool play(Player* player, const Step* step) {
  static const struct {
    const char* name;
    corepin_status (*run)(Call*);
  } commands[] = {{"open", open_engine},    {"open_second", open_engine},
                  {"preview", open_engine}, {"report", report},
                  {"info", info},           {"wait_durable", info},
                  {"allocate", grant},      {"resize", grant},
                  {"find", grant},          {"release", release},
                  {"admit", admission},     {"find_pod", admission},
                  {"hints", hints},         {"cpus", cpus},
                  {"capacity", capacity},   {"snapshot", snapshot}};
  static const char* const statuses[] = {[COREPIN_OK] = "ok",
                                         [COREPIN_REFUSED] = "refused",
                                         [COREPIN_NOT_FOUND] = "not_found",
                                         [COREPIN_INVALID] = "invalid",
                                         [COREPIN_LIMIT] = "limit",
                                         [COREPIN_LOCKED] = "locked",
                                         [COREPIN_INTERNAL] = "internal"};
  Call call = {
      .player = player,
      .engine = player->engine,
      .step = step,
      .name = text_argument(step, "name"),
      .container = text_argument(step, "container"),
      .flags = flag(step, "dry_run", COREPIN_DRY_RUN) | flag(step, "no_wait", COREPIN_NO_WAIT) |
               flag(step, "renew", COREPIN_RENEW) | flag(step, "in_kubelet", COREPIN_IN_KUBELET),
      .error = {.size = sizeof call.error}};
  for (size_t i = 0; i < sizeof commands / sizeof *commands; ++i) {
    if (!is_command(step, commands[i].name)) {
      continue;
    }
    const corepin_status status = commands[i].run(&call);
    say(&call.facts, " status=%s",
        statuses[status] ? statuses[status] : corepin_status_name(status));
    if (status == COREPIN_REFUSED) {
      say_refusal(&call.facts, &call.error);
    }
    if (status != COREPIN_OK) {
      say(&call.facts, " (%s)", call.error.message);
    }
  }
  return matches(step, &call.facts);
}
