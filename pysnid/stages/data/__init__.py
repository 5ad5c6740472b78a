"""The tools behind `pysnid data`."""
