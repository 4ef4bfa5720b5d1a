"""From a file's bytes to its pixels, with a module for each decoder. `images.py` chooses among them."""
