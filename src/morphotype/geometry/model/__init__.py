"""The bundled models of a body and a foot, and how they are fitted to a scan."""
