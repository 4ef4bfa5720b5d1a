"""Photos coming in: folders on the server, and uploads."""
