"""Truth files and tag vocabularies."""
