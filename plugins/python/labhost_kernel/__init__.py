"""The kernel's side of labhost. It is sent at start, and uses only the standard library."""
