# A layer includes only the layers listed before it.
engine_sources = []
subdir('base')
subdir('cpuset')
subdir('topology')
subdir('placement')
subdir('policy')
subdir('ledger')
subdir('checkpoint')
subdir('formats')
subdir('host')

engine_dependencies = [dependency('threads')]
foreach name, library : libraries
  engine_dependencies += library
endforeach

engine_library = static_library(
  'engine', engine_sources,
  # Sets are a few words long: a call to memcpy or memset costs more than the loop it replaces.
  cpp_args: cpp.get_id() == 'gcc' ? ['-fno-tree-loop-distribute-patterns'] : [],
  include_directories: root_include,
  dependencies: engine_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
engine_dep = declare_dependency(
  link_with: engine_library,
  include_directories: root_include,
  dependencies: engine_dependencies,
)
