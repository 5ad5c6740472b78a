"""The methods composed in memory: the Python API and the one-shot commands."""
