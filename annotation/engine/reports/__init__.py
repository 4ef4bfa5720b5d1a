"""Measuring suggestions on held-out photos. Each report returns `findings.Findings`."""
