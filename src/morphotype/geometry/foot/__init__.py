"""A foot: finding it in a scan, and its measurements."""
