"""Scores of an answer against a reference."""
