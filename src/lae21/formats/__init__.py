"""Files: lae21's own products, and those of other programs."""
