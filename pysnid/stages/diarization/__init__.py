"""The steps of the diarization recipe, and `pysnid diarize`."""
