"""Turns a photo's scores into a set of tags, treating the scorer as a black box."""
