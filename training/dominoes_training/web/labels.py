"""Users' names for agents, players and rules, made fit for the page."""

MAX_LABEL = 20


def shorten(name: str) -> str:
    """A name that fits the page. Paths differ at their ends, so the start goes."""
    name = "".join(filter(str.isprintable, name)).removesuffix(".safetensors")
    return name if len(name) <= MAX_LABEL else f"…{name[1 - MAX_LABEL :]}"
