"""Scores of a hypothesis against a reference."""
