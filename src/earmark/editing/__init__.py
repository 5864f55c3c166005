"""Taking the wanted sound out of a recording."""
