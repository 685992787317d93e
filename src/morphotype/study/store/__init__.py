"""The study's folder: its stored format, and the files that leave it."""
