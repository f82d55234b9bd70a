engine_sources += files('deposit.cc')
