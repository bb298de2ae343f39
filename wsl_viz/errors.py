"""The one exception that the product raises for a fault the user can mend."""


class WslVizError(ValueError):
    """Bad input or a missing resource. The message is one sentence that names the thing and the cause."""
