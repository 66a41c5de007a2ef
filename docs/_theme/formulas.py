"""A MkDocs hook that turns LaTeX into MathML, which browsers draw with no script."""

import html
import logging
import re

from latex2mathml.converter import convert

log = logging.getLogger("mkdocs.hooks.formulas")

# What pymdownx.arithmatex leaves: \(...\) in a span, or \[...\] in a div.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
CODE = re.compile(r"<code.*?</code>", re.DOTALL)
# Browsers space "/", "|", and a minus after an opening bracket or "=", as they do a sum's plus.
TIGHT = re.compile(r"(?<=&#x000(?:28|3D|5B);</mo>)<mo(?=>&#x02212;)|<mo(?=[^>]*>&#x000(?:2F|7C);)")


def on_page_content(content, page, **_):
    """Convert a page's formulas. A faulty one is a warning, which fails a strict build."""

    def to_mathml(match):
        tag, latex = match[1], html.unescape(match[2]).strip()
        mathml = convert(latex, display="block" if tag == "div" else "inline")
        if re.search(r"\\[a-zA-Z]", mathml):
            log.warning("%s: unknown command in %s", page.file.src_uri, latex)
        mathml = TIGHT.sub('<mo lspace="0" rspace="0"', mathml)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    content = FORMULA.sub(to_mathml, content)
    if stray := re.search(r".{0,40}\$.{0,40}", CODE.sub("", content)):
        log.warning("%s: a $ starts no formula in %r", page.file.src_uri, stray[0])
    return content
