"""The parts of screening: local faults, late singletons, unusual people, and the verdicts that follow."""
