"""Faster ways to the same numbers. docs/benchmarks.md says what they buy."""
