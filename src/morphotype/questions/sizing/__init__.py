"""The parts of a size system: presets, names, grading, orders and the chart in use."""
