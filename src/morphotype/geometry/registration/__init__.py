"""Fit a template mesh to a framed scan, so that scans of any kind get corresponding vertices."""
