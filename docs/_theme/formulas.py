"""A MkDocs hook that turns LaTeX into MathML, which browsers draw with no script."""

import html
import logging
import re

from latex2mathml.converter import convert

log = logging.getLogger("mkdocs.hooks.formulas")

# What pymdownx.arithmatex leaves: \(...\) in a span, or \[...\] in a div.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
CODE = re.compile(r"<code.*?</code>", re.DOTALL)


def on_page_content(content, page, **_):
    """Convert a page's formulas. A faulty one is a warning, which fails a strict build."""

    def to_mathml(match):
        tag, latex = match[1], html.unescape(match[2]).strip()
        mathml = convert(latex, display="block" if tag == "div" else "inline")
        if re.search(r"\\[a-zA-Z]", mathml):
            log.warning("%s: unknown command in %s", page.file.src_uri, latex)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    content = FORMULA.sub(to_mathml, content)
    if stray := re.search(r".{0,40}\$.{0,40}", CODE.sub("", content)):
        log.warning("%s: a $ starts no formula in %r", page.file.src_uri, stray[0])
    return content
