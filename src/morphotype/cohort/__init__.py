"""The subjects of a study or of a batch: their ids, the user's columns, groups, weights and access to their records."""
