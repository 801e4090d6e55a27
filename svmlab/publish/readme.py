"""The README's figures, which the recorded pages write with `svmlab.figures.page.finding`."""

import re

from svmlab.publish.plan import page_names
from svmlab.publish.record import Record
from svmlab.publish.runner import read_notebook

_BLOCK = re.compile(r"(<!-- recorded: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_findings(readme: str, record: Record) -> str:
    """Return the text with each block, from ``<!-- recorded: TOPIC -->`` to ``<!-- end -->``, rewritten.

    A paper's findings become a list, in the order of the book. Those on speed are set as they are.
    """
    paths = {page.name: record.path(page) for page in record.pages}
    recorded = (paths[name] for name in page_names(record.sources) if name in paths and paths[name].exists())
    cells = (cell for path in recorded for cell in read_notebook(path).cells)
    said = (
        shown.get("metadata", {}).get("svmlab", {}) for cell in cells for shown in cell.get("outputs", [])
    )
    findings = [facts for facts in said if facts.get("role") == "finding"]

    def rewrite(block: re.Match[str]) -> str:
        start, topic, end = block.groups()
        texts = [facts["source"] for facts in findings if facts["topic"] == topic]
        lines = texts if topic == "speed" else [f"- {' '.join(text.split())}" for text in texts]
        return "\n".join([start, *lines, "", end])

    return _BLOCK.sub(rewrite, readme)
