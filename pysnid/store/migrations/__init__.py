"""Open the output folders of earlier releases as projects.

`format_1` reads the decisions.json of version 0.2. `unversioned` reads a folder without one, as
version 0.1 wrote it or as a copy of some of its files. `shown` has what both need.
"""
