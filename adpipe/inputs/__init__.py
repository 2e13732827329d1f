"""What users bring: catalogs, truth, predictions, vocabularies and brand lists."""
