# c.sh builds the examples against an installed library. These targets are for clang-tidy.
foreach name, source : {'pin_process': 'pin_process.c', 'tbb_arena': 'tbb_arena.cc'}
  executable(
    name, '../../tools/examples' / source,
    dependencies: [corepin_dep, dependency('tbb', include_type: 'system')],
    build_by_default: false,
  )
endforeach
