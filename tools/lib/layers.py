"""Fails if a layer includes one that is listed after it.

Usage: layers.py FOLDER...

The layers are the subfolders that each FOLDER's meson.build lists, in that order.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PROJECT_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<((?:engine|tools)/[^>]+)>)')
# Programs that use the installed library.
NO_LAYER = {"tools/examples"}


def violations(folders: list[Path]) -> Iterator[str]:
    layers = [
        f"{folder}/{name}"
        for folder in folders
        for name in re.findall(r"^subdir\('(\w+)'\)", (folder / "meson.build").read_text(), re.M)
    ]
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        layer = "/".join(path.parts[:2])
        if path.suffix not in (".cc", ".h") or layer in NO_LAYER:
            continue
        if layer not in layers:
            yield f"{path}: {path.parts[0]}/meson.build lists no layer '{path.parts[1]}'"
            continue
        allowed = tuple(f"{name}/" for name in layers[: layers.index(layer) + 1])
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if include := PROJECT_INCLUDE.match(line):
                header = include[1] or include[2]
                if ".." in header or not header.startswith(allowed):
                    yield f"{path}:{number}: the layer '{layer}' may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations([Path(name) for name in sys.argv[1:]])) or None)
