"""Faster ways to the same numbers. benchmarks/tricks.py shows what each is worth."""
