"""Corpora turned into data directories: what the scripts in local/ call."""
