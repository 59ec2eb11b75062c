"""The error for what another library offers and we do not."""


def not_offered(what: str, advice: str = "") -> ValueError:
    """The error for a part of that library that has no counterpart here."""
    return ValueError(f"TritonBoost does not offer {what}. {advice}".strip())
