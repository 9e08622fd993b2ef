"""One thin function per workflow rule: read, call, write."""
