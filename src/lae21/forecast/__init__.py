"""Radio instruments, foregrounds and the errors of a cross-correlation."""
