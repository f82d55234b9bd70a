test('profile', executable(
  'profile_test', 'kernel_arguments_test.cc', 'profile_test.cc',
  link_with: profile_library,
  dependencies: [engine_dep, gtest_dep],
  override_options: unoptimized,
))
test(
  'profile command', find_program('python3'),
  args: [files('command_test.py'), corepin_command],
  suite: 'native',
)
