"""Folders in, folder out: what the scripts in steps/ call."""
