"""Embedders, voiceprints, the scorer that compares them, and clustering by its scores."""
