"""Findings as text, JSON and GitHub annotations."""
