"""One self-contained HTML page from sections of figures."""

import importlib.resources
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import markupsafe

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
    served: bool = False,
) -> str:
    """`facts` stand under the title. `data` is for the scripts of a `template` that extends page.html.

    A page that is `served` may ask its server for more.
    """
    static = importlib.resources.files("sslspec.report") / "static"

    def source(*names: str) -> markupsafe.Markup:
        return markupsafe.Markup("\n".join((static / name).read_text("utf-8") for name in names))

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: str(source(name))),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    shown = [part for part in sections if part["figures"] or part["text"]]
    page = environment.get_template(template, globals={"source": source})
    return page.render(title=title, facts=facts, sections=shown, data=data, served=served)
