"""A standing body: finding it in a scan, its anatomy, its measurements and its head."""
