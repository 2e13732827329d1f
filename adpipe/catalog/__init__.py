"""Which videos exist, their ids and their caption files."""
