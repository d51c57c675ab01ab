"""The two endpoints that the script calls, and the checks on what it sends."""
