"""What the suites share: workloads, building, timing and results."""
