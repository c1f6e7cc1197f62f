"""Reports and matches as tables, plots, text and files."""
