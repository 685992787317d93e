"""Ways to turn shapes into one feature vector per subject, or into distances."""
