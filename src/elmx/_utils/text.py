"""Users' text, made safe to show."""

_MOST_SHOWN_CHARACTERS = 60


def printable(text: str) -> str:
    """Text from a table must not break the line or steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    cut = len(text) > _MOST_SHOWN_CHARACTERS
    return repr(text[:_MOST_SHOWN_CHARACTERS]) + "..." * cut


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
