"""Archetypoids (Vinué, Epifanio and Alemany 2015) and archetypes (Cutler and Breiman 1994), from a Gram matrix alone."""
