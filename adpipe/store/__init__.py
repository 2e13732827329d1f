"""Features, model folders and tables, on any fsspec filesystem."""
