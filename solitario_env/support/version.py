"""The release. The build reads it from here."""

__version__ = "0.5.0"
