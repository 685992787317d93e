"""Tape measurements from geometry alone. docs/measurements.md defines each one."""
