"""The study's folder: its stored format, older formats, and the files that leave it."""
