"""Who sings this clip? Methods on arrays."""
