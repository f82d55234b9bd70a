test('capi', executable(
  'capi_test', 'capi_test.cc', 'quick_calls_test.cc',
  dependencies: [corepin_dep, gtest_dep],
  override_options: unoptimized,
))
