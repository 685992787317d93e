"""A whole study: settings, the cached per-scan stage, the cohort stage, and the folder that holds the results."""
