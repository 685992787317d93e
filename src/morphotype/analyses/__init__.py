"""Questions put to features or distances. Nothing here knows of meshes."""
