"""One scan at a time. A framed scan is in millimetres, +Z up, on the floor z = 0, and a body faces -Y."""
