"""A module per question, with `descriptors`, `user_columns` and `fit`; and what they share."""
