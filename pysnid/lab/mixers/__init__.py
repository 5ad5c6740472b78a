"""Recordings with exact references, mixed from a corpus's clips to train and test on.

The night and turn mixers are in `pysnid.simulate`, because the recipes' demos use them.
"""
