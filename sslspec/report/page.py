"""One self-contained HTML page from sections of figures."""

import importlib.resources
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from sslspec.report.figures import Figure

Section = dict[str, Any]


def section(title: str, figures: Sequence[Figure], text: str = "", folded: bool = False) -> Section:
    """A part of a page, in JSON's own types. One with neither figures nor text is left out."""
    return {"title": title, "text": text, "figures": list(figures), "folded": folded}


def render_page(
    title: str,
    facts: Mapping[str, str],
    sections: Sequence[Section],
    template: str = "page.html",
    data: Mapping[str, Any] | None = None,
) -> str:
    """`facts` stand under the title. `data` is for the scripts of a `template` that extends page.html."""
    static = importlib.resources.files("sslspec.report") / "static"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (static / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    shown = [part for part in sections if part["figures"] or part["text"]]
    return environment.get_template(template).render(title=title, facts=facts, sections=shown, data=data)
