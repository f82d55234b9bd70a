engine_sources += files(
  'discovery.cc',
  'kernel_arguments.cc',
)
