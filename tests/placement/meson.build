test('placement', executable(
  'placement_test', 'placement_test.cc', 'search_test.cc',
  dependencies: [engine_dep, gtest_dep],
  override_options: ['optimization=1'],
))
