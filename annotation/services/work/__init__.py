"""Background work: jobs, the messages that wake workers, and picking up after a crash."""
