command_sources += files(
  'commands.cc',
  'html.cc',
  'node_flags.cc',
  'node_layout.cc',
  'terminal.cc',
  'text_map.cc',
  'topology_command.cc',
)
