"""The running IPython shell."""

import builtins
from typing import Any

shell: Any = vars(builtins)["get_ipython"]()
