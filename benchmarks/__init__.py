"""Speed and memory of every command and format, on synthetic workloads. Run `python -m benchmarks`."""
