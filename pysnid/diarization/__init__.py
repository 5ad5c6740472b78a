"""Who sings when? Methods on arrays."""
