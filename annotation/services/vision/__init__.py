"""From pixels and words to thumbnails and vectors."""
