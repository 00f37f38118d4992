"""Files for the start of any Python that a scenario runs. They import nothing of lineproof."""
