"""A whole study: its settings, the loop over its questions, and the same loop over their answers for new people."""
