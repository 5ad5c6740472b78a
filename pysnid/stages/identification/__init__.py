"""The steps of the identification recipe."""
