"""What needs no engine: manifests, stored state and undo files."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corepin import _native
from corepin._errors import InvalidInput
from corepin._types import Finding, Pod, Snapshot, StrPath

Manifest = str | bytes | Mapping[str, Any] | os.PathLike[str]


def read_pods(manifest: Manifest) -> list[Pod]:
    """The pods in YAML or JSON text, a dict or a Path, each named "namespace/name"."""
    if isinstance(manifest, os.PathLike):
        try:
            return read_pods(Path(manifest).read_bytes())
        except InvalidInput as error:
            raise InvalidInput(f"{os.fspath(manifest)}: {error}") from None
    if isinstance(manifest, Mapping):
        # YAML loaders turn timestamps into datetime objects.
        manifest = json.dumps(dict(manifest), default=str)
    return _native.read_manifests(manifest.encode() if isinstance(manifest, str) else manifest)


def read_state(state_dir: StrPath) -> Snapshot:
    """What a state directory holds. Works beside a running engine."""
    return _native.read_state(os.fsencode(state_dir))


def verify_state(state_dir: StrPath) -> list[Finding]:
    """Names each copy that is damaged or missing; raises Damaged if none can be read."""
    return _native.verify_state(os.fsencode(state_dir))


def undo_enforcement(undo_path: StrPath, *, dry_run: bool = False) -> list[Finding]:
    """Puts back what the calls of Engine.enforce() with this undo_path have changed."""
    return _native.undo_enforcement(os.fsencode(undo_path), dry_run)
