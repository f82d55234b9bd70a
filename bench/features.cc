// Times each feature through the C ABI. frame/scenes.py says how it is run and what it prints.
#include <corepin.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

namespace {

corepin_error error{.size = sizeof(error)};

void check(corepin_status status) {
  if (status != COREPIN_OK) [[unlikely]] {
    throw std::runtime_error(error.message);
  }
}

template <class Use>
void report(const char* feature, Use use) {
  const auto batch = [&](long uses) {
    const std::clock_t start = std::clock();
    for (long done = 0; done < uses; ++done) {
      use();
    }
    return static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC;
  };
  long uses = 1;
  while (batch(uses) < 1e7) {
    uses *= 2;
  }
  const double least = std::min({batch(uses), batch(uses), batch(uses)});
  std::cout << feature << ' ' << least / static_cast<double>(uses) << '\n';
}

corepin_text text_of(std::string_view text) { return {text.data(), text.size()}; }

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

corepin_manifests* read_pods(const std::string& text) {
  corepin_manifests* manifests = nullptr;
  check(corepin_manifests_read(text_of(text), &manifests, &error));
  return manifests;
}

void time_requests(corepin_engine* engine, const corepin_info& info) {
  const corepin_text name = text_of("request");
  const corepin_request request{.size = sizeof(request), .count = 1};
  std::vector<std::uint64_t> cpus(info.cpu_words);
  corepin_grant grant{.size = sizeof(grant), .cpus = {cpus.data(), cpus.size()}};
  const auto allocate = [&] { check(corepin_allocate(engine, name, &request, &grant, &error)); };
  const auto release = [&] { check(corepin_release(engine, name, 0, 0, nullptr, &error)); };
  report("pair", [&] {
    allocate();
    release();
  });
  allocate();
  report("find", [&] { check(corepin_find(engine, name, {}, &grant, &error)); });
  report("resize", [&] {
    check(corepin_resize(engine, name, {}, 2, 0, &grant, &error));
    check(corepin_resize(engine, name, {}, 1, 0, &grant, &error));
  });
  release();
}

void time_pods(corepin_engine* engine, const corepin_info& info, const corepin_pod* pod) {
  std::vector<corepin_placement> placements(pod->container_count);
  std::vector<std::uint64_t> cpus((placements.size() + 1) * info.cpu_words);
  corepin_admission admission{.size = sizeof(admission),
                              .placement_size = sizeof(corepin_placement),
                              .placements = placements.data(),
                              .placement_cpus = cpus.data() + info.cpu_words,
                              .capacity = pod->container_count,
                              .cpu_words = info.cpu_words,
                              .shared = {cpus.data(), info.cpu_words}};
  const auto admit = [&] { check(corepin_admit(engine, pod, 0, &admission, &error)); };
  const auto release = [&] { check(corepin_release(engine, pod->name, 0, 0, nullptr, &error)); };
  report("admit", [&] {
    admit();
    release();
  });
  admit();
  report("find-pod", [&] { check(corepin_find_pod(engine, pod->name, &admission, &error)); });
  release();
  std::array<corepin_hint, 255> room{};
  corepin_hints hints{.size = sizeof(hints), .capacity = room.size(), .hints = room.data()};
  report("hints", [&] { check(corepin_get_hints(engine, pod, 0, &hints, &error)); });
}

void time_state(corepin_engine* engine, corepin_options options) {
  report("snapshot", [&] {
    corepin_snapshot* snapshot = nullptr;
    check(corepin_snapshot_take(engine, &snapshot, &error));
    corepin_snapshot_free(snapshot);
  });
  const corepin_import source{.size = sizeof(source), .path = "cpu_manager_state"};
  report("export", [&] { check(corepin_export_kubelet(engine, source.path, 0, nullptr, &error)); });
  options.state_dir = "state";
  corepin_import trial = source;
  trial.flags = COREPIN_DRY_RUN;
  report("import", [&] { check(corepin_import_kubelet(&options, &trial, nullptr, &error)); });
  check(corepin_import_kubelet(&options, &source, nullptr, &error));
  options.config_path = nullptr;
  report("migrate", [&] {
    corepin_report* moves = nullptr;
    check(corepin_preview_open(&options, &moves, &error));
    corepin_report_free(moves);
  });
}

void time_scene(const std::string& scene) {
  const std::string topology = scene + "/topology.csv";
  const std::string config = scene + "/kubelet.json";
  const corepin_options options{
      .size = sizeof(options), .topology_path = topology.c_str(), .config_path = config.c_str()};
  corepin_engine* engine = nullptr;
  report("open", [&] {
    check(corepin_open(&options, &engine, &error));
    check(corepin_close(engine, &error));
  });
  const std::string text = read_file(scene + "/pods.json");
  report("read", [&] { corepin_manifests_free(read_pods(text)); });

  check(corepin_open(&options, &engine, &error));
  corepin_info info{.size = sizeof(info)};
  check(corepin_get_info(engine, &info, &error));
  corepin_manifests* residents = read_pods(text);
  for (std::size_t index = 0; const auto* pod = corepin_manifests_get(residents, index); ++index) {
    check(corepin_admit(engine, pod, 0, nullptr, &error));
  }
  corepin_manifests_free(residents);

  time_requests(engine, info);
  corepin_manifests* arrival = read_pods(read_file(scene + "/arrival.json"));
  time_pods(engine, info, corepin_manifests_get(arrival, 0));
  corepin_manifests_free(arrival);
  corepin_capacity capacity{.size = sizeof(capacity)};
  report("capacity",
         [&] { check(corepin_get_capacity(engine, COREPIN_ALL_NODES, &capacity, &error)); });
  time_state(engine, options);
  check(corepin_close(engine, &error));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "Usage: " << argv[0] << " SCENE\n";
    return 2;
  }
  time_scene(argv[1]);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
