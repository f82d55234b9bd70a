command_sources += files('findings.cc', 'html.cc', 'terminal.cc')
