"""Selection for scores that another system gave."""
