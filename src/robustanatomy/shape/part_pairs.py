"""Which part of a result is scored against which part of its reference."""

from collections.abc import Callable, Sequence

from ..geometry.parts import Part, distinct_values


def pair_parts(own: Sequence[Part], others: Sequence[Part]) -> list[tuple[Part | None, Part | None]]:
    """Each of the own parts with its partner or None, and then the others that are left.

    Names decide first. Values pair the rest, but not two named organs where other names show that both files
    use the same words.
    """
    partner: dict[int, int] = {}

    def pair(belong: Callable[[int, int], bool]) -> None:
        for i in range(len(own)):
            free = (j for j in range(len(others)) if j not in partner.values() and belong(i, j))
            if i not in partner and (j := next(free, None)) is not None:
                partner[i] = j

    def only_one(part: Part, parts: Sequence[Part]) -> bool:
        return bool(part.organ) and [one.organ for one in parts].count(part.organ) == 1

    def same_but_for_a_side(a: Part, b: Part) -> bool:
        return a.organ == b.organ and not (a.side and b.side) and only_one(a, own) and only_one(b, others)

    pair(lambda i, j: _spelling(own[i]) == _spelling(others[j]) != "")
    pair(lambda i, j: same_but_for_a_side(own[i], others[j]))
    same_words = any(own[i].organ for i in partner)
    values, other_values = distinct_values(own), distinct_values(others)
    pair(lambda i, j: values[i] == other_values[j] and not (same_words and own[i].organ and others[j].organ))
    left = [(None, part) for j, part in enumerate(others) if j not in partner.values()]
    return [*((part, others[partner[i]] if i in partner else None) for i, part in enumerate(own)), *left]


def _spelling(part: Part) -> str:
    return part.side + part.organ if part.organ else "".join(part.words)
