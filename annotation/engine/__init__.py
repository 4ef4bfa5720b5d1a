"""Arrays in, arrays out. Nothing here imports Django, so it also works in a notebook."""
