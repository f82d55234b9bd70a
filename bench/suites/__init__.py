"""One module a suite, each with `run() -> Iterator[Result]`. docs/development.md shows one."""
