# shellcheck shell=bash
# Formatters, script linters and the layer order: everything that needs no build.
need_packages clang-format-19 shellcheck
need_python

mapfile -t c_files < <(sources '*.c' '*.cc' '*.h')
mapfile -t shell_files < <(sources '*.sh')
mapfile -t python_files < <(sources '*.py')
while read -r program; do
  [[ -x $program ]] || continue
  case $(head -n 1 "$program") in
  '#!'*sh) shell_files+=("$program") ;;
  '#!'*python3) python_files+=("$program") ;;
  esac
done < <(sources '*' | grep -v '\.[^/]*$' && echo .ci/run)
# The Python package has a type check of its own, and tests need no annotations.
mapfile -t typed_files < <(printf '%s\n' "${python_files[@]}" | grep -E '^(bench|tools)/')

step clang-format clang-format-19 --dry-run --Werror "${c_files[@]}"
step shellcheck shellcheck --external-sources "${shell_files[@]}"
step 'ruff format' ruff format --diff --no-cache "${python_files[@]}"
step 'ruff check' ruff check --no-cache "${python_files[@]}"
export MYPYPATH=bindings/python # a benchmark imports the package
step mypy mypy --strict --scripts-are-modules --cache-dir "$BUILD/mypy" "${typed_files[@]}"
step 'layer order' python3 tools/lib/layers.py engine tools
