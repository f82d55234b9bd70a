project(
  'corepin', ['c', 'cpp'],
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=c99', 'cpp_std=c++20', 'buildtype=custom', 'optimization=2', 'debug=false',
    'warning_level=2',
  ],
)

cpp = meson.get_compiler('cpp')
root_include = include_directories('.')

if host_machine.cpu_family() == 'x86_64'
  add_project_arguments('-march=x86-64-v2', language: ['c', 'cpp'])
endif
add_project_arguments(
  '-DCOREPIN_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  # Hot calls size their scratch space at run time, and must not step over a stack's guard page.
  '-fstack-clash-protection',
  # Designated initializers leave fields at their defaults on purpose.
  '-Wno-missing-field-initializers',
  language: 'cpp',
)

# A missing library is reported with the Debian package that provides it.
libraries = {}
foreach name, package : {
  'RapidJSON': 'rapidjson-dev',
  'expat': 'libexpat1-dev',
  'fmt': 'libfmt-dev',
  'hwloc': 'libhwloc-dev',
  'liburing': 'liburing-dev',
  'libxxhash': 'libxxhash-dev',
  'yaml-0.1': 'libyaml-dev',
}
  found = dependency(name, required: false, include_type: 'system')
  if not found.found()
    error('corepin needs @0@: install the packages @1@ and pkg-config'.format(name, package))
  endif
  libraries += {name: found}
endforeach

subdir('engine')
subdir('capi')
if get_option('command')
  subdir('tools')
endif
if get_option('python') or get_option('tests')
  subdir('bindings/python/corepin')
endif
if get_option('tests')
  subdir('tests')
endif
if get_option('bench')
  subdir('bench')
endif
