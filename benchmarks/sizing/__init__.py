"""Times every job on a simulated site of any size. Run it with `python -m benchmarks.sizing`."""
