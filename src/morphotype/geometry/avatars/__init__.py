"""Bodies and feet that are made to measure."""
