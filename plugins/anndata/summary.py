"""Describes an AnnData for `adata_state`, without importing anndata or copying a matrix."""

from collections.abc import Callable
from typing import Any

Facts = dict[str, Any]


def summarise(data: Any, outline: Callable[[Any], Facts]) -> Facts | None:
    if not all(hasattr(type(data), part) for part in ("n_obs", "obs", "obsm", "layers")):
        return None
    matrix = data.X
    state = {"n_obs": data.n_obs, "n_vars": data.n_vars}
    state["X"] = None if matrix is None else outline(matrix)
    for part in ("obs", "var"):
        table = getattr(data, part)
        columns = {str(column): str(dtype) for column, dtype in table.dtypes.items()}
        state[part] = {"shape": list(table.shape), "columns": columns}
    for part in ("obsm", "varm", "obsp", "layers", "uns"):
        # Newer anndata lists X itself as the layer None.
        items = getattr(data, part).items()
        state[part] = {str(key): outline(item) for key, item in items if key is not None}
    return state


SUMMARIES = {"AnnData": summarise}
