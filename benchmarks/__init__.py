"""Timings against the fastest peers. Run one with `python -m benchmarks.NAME DATA_FOLDER`."""
