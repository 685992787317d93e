"""Landmark files of morphometrics, in 2D and 3D."""
