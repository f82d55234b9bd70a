engine_sources += files('cpu_text.cc')
