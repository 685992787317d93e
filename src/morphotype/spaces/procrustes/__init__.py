"""Kendall's shape space of corresponding points, as in Alcacer and others, PLOS ONE 15(1) e0228016, 2020."""
