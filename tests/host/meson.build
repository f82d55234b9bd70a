test('host', executable(
  'host_test', 'audit_test.cc', 'enforcement_abi_test.cc', 'enforcement_test.cc',
  dependencies: [corepin_dep, engine_dep, gtest_dep],
  override_options: unoptimized,
))
