"""One module a subject: the only code that writes, and the one place that checks access."""
