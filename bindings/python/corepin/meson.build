python = import('python').find_installation(pure: false)
python_dep = python.dependency(required: false)
if not python_dep.found()
  error('the Python package needs Python.h: install the package python3-dev')
endif

python_extension = python.extension_module(
  '_native',
  files(
    '../native/classes.c',
    '../native/engine.c',
    '../native/grant.c',
    '../native/host.c',
    '../native/module.c',
    '../native/pods.c',
    '../native/requests.c',
    '../native/state.c',
    '../native/values.c',
  ),
  include_directories: capi_include,
  link_with: corepin_static,
  dependencies: python_dep.as_system(),
  # The library stays private to the module, and cannot clash with another copy in the process.
  link_args: '-Wl,--exclude-libs,ALL',
  override_options: ['c_std=c11'],
  subdir: 'corepin',
  install: get_option('python'),
  install_tag: 'python-runtime',
  build_by_default: get_option('python'),
)

package_files = [
  '__init__.py', '_engine.py', '_errors.py', '_files.py', '_native.pyi', '_types.py', 'py.typed',
]
if get_option('python')
  python.install_sources(package_files, subdir: 'corepin')
endif

# With these copies, the package can be imported from the build folder.
copies = []
foreach name : package_files
  copies += import('fs').copyfile(name)
endforeach
alias_target('python-package', python_extension, copies)
