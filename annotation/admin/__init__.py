"""The admin site. Django imports this package at every start, so it stays empty; see `urls`."""
