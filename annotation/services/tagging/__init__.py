"""Tags and taggings, and the history that undoes changes to them."""
