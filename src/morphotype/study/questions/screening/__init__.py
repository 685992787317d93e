"""The parts of screening: local faults, and verdicts against a fitted reference."""
