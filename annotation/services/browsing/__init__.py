"""What the pages and the API look up: searches, review queues, overviews."""
