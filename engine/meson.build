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

# Sets are a few words long: a call to memcpy or memset costs more than the loop it replaces.
short_loop_args = cpp.get_id() == 'gcc' ? ['-fno-tree-loop-distribute-patterns'] : []

engine_library = static_library(
  'engine', engine_sources,
  cpp_args: short_loop_args,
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
