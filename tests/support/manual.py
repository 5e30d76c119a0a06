import re

from support.common import ROOT

PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]


def blocks(page, *languages):
    """The text of the page's fenced blocks in these languages; "" is a block with none."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"))
    return [text for language, text in found if language in languages]
