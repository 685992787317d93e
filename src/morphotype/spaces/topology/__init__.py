"""Persistent homology of scans, after de Rose, Meyer and Bertrand, Algorithms 16(3) 161, 2023."""
