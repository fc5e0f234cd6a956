"""The manual's pages, and the code in them."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
TUTORIAL = REPOSITORY / "docs" / "tutorial.md"
INLINE = "inline"


class Snippet(NamedTuple):
    language: str  # a block's, or INLINE
    text: str
    place: str

    @property
    def file(self):
        """The name to save it under, if its first line is a comment with only that."""
        found = re.match(r"# (\S+\.(?:py|yaml))\n", self.text)
        return found and found[1]


def tokens(page):
    """(line, token) in the order of reading, with those inside paragraphs and tables."""
    line = 0
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        line = token.map[0] + 1 if token.map else line
        yield from ((line, part) for part in [token, *(token.children or [])])


def snippets(page):
    for line, token in tokens(page):
        if token.type in ("fence", "code_block", "code_inline"):
            language = INLINE if token.type == "code_inline" else token.info.strip()
            yield Snippet(language, token.content, f"{page.name}, line {line}")
