"""Files to arrays and tables, and back. Reading never repairs."""
