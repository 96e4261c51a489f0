class HostError(RuntimeError):
    """A host call failed. `code` says how, such as "invalid_input" or "upstream_error"."""

    __module__ = "host"

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"


class UnknownMethodError(HostError, AttributeError):
    """Also an AttributeError, so that `hasattr(host, ...)` works."""

    __module__ = "host"
