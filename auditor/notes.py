"""A remark on the data that quotes some of its cells, and knows which."""

from collections.abc import Sequence


class Note(str):
    """`parts` are our words and lists of cells. Pseudonyms withhold ids among those."""

    parts: tuple[Sequence[str], ...]

    def __new__(cls, *parts: Sequence[str]) -> "Note":
        texts = (
            part if isinstance(part, str) else ", ".join(f"“{cell}”" for cell in part)
            for part in parts
        )
        note = super().__new__(cls, "".join(texts))
        note.parts = parts
        return note
