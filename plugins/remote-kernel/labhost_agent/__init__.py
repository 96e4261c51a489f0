"""labhost's side of a target. It needs only Python 3.8, and is sent there by the host.

`keep` holds a session's kernels, and outlasts any connection. `join` connects its own stdio to
that process. `files` serves only files, for a session that has no kernel there.
"""
