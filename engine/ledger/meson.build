engine_sources += files(
  'allocator.cc',
  'call.cc',
  'named_calls.cc',
  'native.cc',
  'pod_calls.cc',
  'record.cc',
  'snapshot.cc',
)
