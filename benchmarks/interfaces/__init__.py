"""Times all that a person or a page waits for. Run it with `python -m benchmarks.interfaces`."""
