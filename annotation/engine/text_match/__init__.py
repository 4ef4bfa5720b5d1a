"""The chance that a word fits a photo, from its text alone. Start reading at `matcher`."""
