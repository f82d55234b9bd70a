# For node_test.py, which `tools/check guest` runs.
executable('admit', 'admit.c', dependencies: corepin_dep)
