test('policy', executable(
  'policy_test', 'guarantees_test.cc', 'options_test.cc', 'pods_test.cc', 'requests_test.cc',
  dependencies: [engine_dep, gtest_dep],
  override_options: unoptimized,
))
