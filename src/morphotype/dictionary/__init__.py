"""What measurements there are, what they are called, and what a person can measure."""
