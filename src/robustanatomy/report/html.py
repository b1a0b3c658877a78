"""Markup in which text stays text, and the frame that every page shares."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files

from .. import __version__
from ..settings import Settings

EMPTY_ELEMENTS = {"img", "input", "meta"}
OFFLINE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


class Html(str):
    """Markup. Any other string is escaped when it goes into a tag."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Attribute names have _ for -, and may end in one: class_. Children may be lists; None is left out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>" + ("" if name in EMPTY_ELEMENTS else f"{_markup(children)}</{name}>"))


def _markup(content: object) -> str:
    if isinstance(content, list | tuple):
        return "".join(map(_markup, content))
    return "" if content is None else content if isinstance(content, Html) else escape(str(content))


def resource(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def section(title: str, *content: object) -> Html:
    return tag("section", tag("h2", title), content)


def note(*content: object) -> Html:
    return tag("p", content, class_="note")


def figure(picture: Html, *caption: object) -> Html:
    return tag("figure", picture, tag("figcaption", caption))


def row(*figures: object) -> Html:
    return tag("div", figures, class_="row")


def swatch(colour: str, text: str) -> Html:
    return tag("span", tag("i", style=f"background:{colour}"), text, class_="key")


def facts(items: Mapping[str, object]) -> Html:
    return tag("dl", [tag("div", tag("dt", name), tag("dd", value)) for name, value in items.items()], class_="facts")


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    attributes: Sequence[Mapping[str, object]] = (),
    fold_after: int | None = None,
) -> Html:
    """Attributes are those of each row. Rows past the fold open on a click."""
    body = [
        tag("tr", [tag("td", cell) for cell in cells], **(attributes[number] if attributes else {}))
        for number, cells in enumerate(rows)
    ]
    head = tag("thead", tag("tr", [tag("th", heading) for heading in headings]))
    shown = tag("table", head, tag("tbody", body[:fold_after]))
    rest = body[fold_after:] if fold_after else []
    folded = tag("details", tag("summary", f"{len(rest):,} more"), tag("table", head, tag("tbody", rest)))
    return tag("div", shown, folded if rest else None, class_="table")


def bar(share: float, text: str, alert: bool = False) -> Html:
    filled = tag("i", style=f"width:{100 * min(max(share, 0), 1):.0f}%", class_="alert" if alert else None)
    return tag("span", tag("span", filled, class_="bar"), text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place(lps: Iterable[float]) -> str:
    """Such as "L 12, A 30, S 5": in millimetres towards the patient's left, anterior and superior."""
    sides = ("RL", "AP", "IS")
    return ", ".join(f"{pair[int(value >= 0)]} {abs(value):.0f}" for pair, value in zip(sides, lps, strict=True))


def described(*settings: Settings) -> dict[str, str]:
    words = {"None": "automatic", "True": "yes", "False": "no", "": "none"}
    values = ((option, str(getattr(one, option.name))) for one in settings for option in one.options())
    return {option.label: words.get(value, f"{value} {option.unit}".strip()) for option, value in values}


def page(subject: str, finding: str, *content: object, settings: Mapping[str, str]) -> str:
    """A whole page that needs no other file: the finding first, the settings and version last."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=OFFLINE),
        tag("title", subject),
        tag("style", resource("page.css")),
    )
    version = note(f"RobustAnatomy {__version__}. A research tool, not for diagnosis.")
    body = tag(
        "body",
        tag("header", tag("h1", finding), tag("p", subject)),
        tag("main", content),
        tag("footer", tag("h2", "Settings"), facts(settings), version),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
