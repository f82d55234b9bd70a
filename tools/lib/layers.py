"""Fails if a layer of the engine includes one that its meson.build lists later.

Usage: layers.py ENGINE_FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PROJECT_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<(engine/[^>]+)>)')


def violations(engine: Path) -> Iterator[str]:
    layers = re.findall(r"^subdir\('(\w+)'\)", (engine / "meson.build").read_text(), re.MULTILINE)
    for path in sorted(engine.rglob("*")):
        if path.suffix not in (".cc", ".h"):
            continue
        layer = path.relative_to(engine).parts[0]
        if layer not in layers:
            yield f"{path}: {engine}/meson.build lists no layer '{layer}'"
            continue
        allowed = tuple(f"engine/{name}/" for name in layers[: layers.index(layer) + 1])
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if include := PROJECT_INCLUDE.match(line):
                header = include[1] or include[2]
                if ".." in header or not header.startswith(allowed):
                    yield f"{path}:{number}: the layer '{layer}' may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
