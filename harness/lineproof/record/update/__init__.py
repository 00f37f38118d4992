"""Edits an existing expected file so that it matches a capture again."""
