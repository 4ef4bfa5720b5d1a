"""Tags, vocabularies and evidence coming in from other programs' files."""
