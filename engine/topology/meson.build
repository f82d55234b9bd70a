engine_sources += files('topology.cc')
