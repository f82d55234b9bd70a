"""Builds what a suite needs, with the installer that tools/check uses."""

import functools
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def shell(script: str) -> str:
    """Runs Bash at the repository's root, with need_go, need_rust and the rest at hand.

    Returns its standard output, which is shown only if it fails.
    """
    command = ["bash", "-euo", "pipefail", "-c", f"source tools/lib/install.sh\n{script}"]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"this failed: {script}\n{done.stdout}")
    return done.stdout


@functools.cache
def target(path: str) -> Path:
    """Brings one of Meson's outputs, such as "tools/corepin", up to date."""
    shell(f'need_development_build\ncompile "$BUILD" {path}')
    return BUILD / path
