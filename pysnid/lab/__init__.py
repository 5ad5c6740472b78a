"""Benchmarks, training and mixers. No user's run imports this package."""
