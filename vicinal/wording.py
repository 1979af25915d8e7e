"""The wording that notes and errors share."""


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ss") else "s")
    if noun.endswith("vertex"):
        plural = noun.removesuffix("ex") + "ices"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(value: object) -> str:
    """A value for an error message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
