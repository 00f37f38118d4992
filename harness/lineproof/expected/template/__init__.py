"""The template language of expected files: paths, operators and expressions."""
