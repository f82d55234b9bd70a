"""A pair through the safe Rust crate, beside the C ABI's. Both call the same shared library."""

from collections.abc import Iterator
from pathlib import Path

from frame.build import BUILD, shell, target
from frame.results import Result, overhead
from frame.timing import c_abi, replayer, side_by_side
from frame.workloads import CHURN_128, CHURN_384

ENVIRONMENT = {"LD_LIBRARY_PATH": str(BUILD / "capi")}


def program(name: str) -> Path:
    target("bench/c_abi_bench")  # and with it the library
    shell(
        'need_rust\nPKG_CONFIG_PATH="$BUILD/meson-uninstalled" cargo build --quiet --release '
        '--locked --manifest-path bench/rust/Cargo.toml --target-dir "$BUILD/cargo"'
    )
    return BUILD / "cargo/release" / name


def run() -> Iterator[Result]:
    replay = program("replay")
    for workload in (CHURN_128, CHURN_384):
        rust = replayer([replay], workload, env=ENVIRONMENT)
        ours, base = side_by_side(rust, c_abi(workload), turns=9)
        yield overhead(f"Rust pair against the C ABI's, {workload.machine}", ours, base, goal=1.1)
