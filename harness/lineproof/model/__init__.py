"""The data that every other layer shares. No I/O, and no imports beyond the standard library."""
