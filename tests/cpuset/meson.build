test('cpuset', executable(
  'cpuset_test', 'cpu_set_test.cc',
  dependencies: [engine_dep, gtest_dep],
  override_options: unoptimized,
))
