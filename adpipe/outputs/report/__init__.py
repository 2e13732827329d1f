"""The report: the pages in `site/`, and the data files that they load on demand."""
