"""Taking the old keywords, and words that must stay private, out of the copy of a photo.

Metadata is overwritten where it lies and keeps its length, so that every offset in the file still holds.
That works alike in any container, also in the previews and trailers inside one. `files` is the way in.
A copyright notice is never changed: it says who made the photo, and not what is in it.
"""
