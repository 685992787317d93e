"""A module per question, with its settings and its answer. Each is one line in `settings.Settings`."""
