engine_sources += files(
  'alignment.cc',
  'balance.cc',
  'best_fit.cc',
  'best_nodes.cc',
  'core_sums.cc',
  'distributed.cc',
  'isolated.cc',
  'node_choice.cc',
  'packed.cc',
  'placement.cc',
)
