test('older program', executable(
  'older_program', 'older_program.c',
  dependencies: corepin_dep,
))
