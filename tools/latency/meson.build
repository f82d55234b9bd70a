# Measuring and statistics. What prints them is built with the command.
latency_library = static_library(
  'latency',
  'call_stream.cc', 'histogram.cc', 'noise.cc', 'results.cc', 'scenario.cc', 'trial.cc', 'units.cc',
  dependencies: engine_dep,
)
command_sources += files(
  'plot.cc', 'progress.cc', 'render_html.cc', 'render_json.cc', 'render_text.cc', 'wording.cc',
)
