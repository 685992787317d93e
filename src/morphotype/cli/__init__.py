"""The `morphotype` command."""

from morphotype.cli.commands import app

__all__ = ["app"]
