"""Where each kind of image file keeps its metadata. Nothing here decodes pixels."""
