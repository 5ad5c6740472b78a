"""Generated voices, backing tracks and rooms, and recordings mixed from clips."""
