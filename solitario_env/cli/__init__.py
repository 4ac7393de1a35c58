"""The `solitario` command."""
