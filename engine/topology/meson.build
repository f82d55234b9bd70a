engine_sources += files('cpu_map.cc', 'topology.cc', 'word_order.cc')
