"""From a cohort's records to features. Each space is one module, and one line in `choice.SPACES`."""
