"""The ``samesum`` command."""
