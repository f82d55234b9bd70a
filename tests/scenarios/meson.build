test(
  'scenarios',
  executable(
    'scenarios_test', 'runner.c', 'step.c', 'commands.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: [corepin_dep, dependency('threads')],
    override_options: unoptimized,
  ),
  workdir: meson.current_source_dir(),
  timeout: 120,
)
