"""Pictures and pages that show a run."""
