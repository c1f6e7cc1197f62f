"""Training every setting of a grid with several seeds, and comparing the settings."""
