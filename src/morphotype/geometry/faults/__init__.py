"""Signs of faults in one scan, from what the fitted model does not explain. No other scan is needed."""
