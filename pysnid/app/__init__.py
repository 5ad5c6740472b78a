"""The page where a person listens and decides, and its server."""
