"""Finding threads by what is in them."""
