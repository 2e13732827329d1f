"""The report, the export formats and the SponsorBlock endpoint."""
