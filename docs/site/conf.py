"""Sphinx's settings for `make docs`. The pages are the Markdown files of the checkout, with the README first."""

import re
import sys
from pathlib import Path

from sphinx.application import Sphinx

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[2])]

project = html_title = "sslspec"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "config_keys"]
root_doc = "README"
include_patterns = ["*.md", "docs", "docs/*.md"]
default_role = "py:obj"
myst_heading_anchors = 4
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the docstrings give shapes and units, which say more
napoleon_use_ivar = strip_signature_backslash = True  # without the second, `labels_` loses its underscore
html_theme = "furo"
html_show_copyright = html_copy_source = False


def _add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """The README's table of pages is the site's contents, so a page that it leaves out fails the build."""
    if page == root_doc:
        pages = dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.md\)", source[0].partition("## Manual")[2]))
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```"])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_contents)
