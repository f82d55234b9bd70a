engine_sources += files(
  'kernel_arguments.cc',
)
