"""Shapes as currents, after Barahona, Gual-Arnau, Ibáñez and Simó, "Unsupervised classification of children's bodies
using currents"."""
