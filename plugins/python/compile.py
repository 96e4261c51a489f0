"""Says whether a file is valid Python, without running or importing it."""

import json
import sys
from pathlib import Path

problem = None
try:
    compile(Path(sys.argv[1]).read_bytes(), sys.argv[2], "exec", dont_inherit=True)
except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
    problem = f"{type(error).__name__}: {error}"[:1000]
print("\nlabhost-compile " + json.dumps(problem))
