"""Every name that the released API pages document, or that the released notebooks use, is still there."""

import pkgutil
from pathlib import Path

from tests.released.plain import parameters

LINES = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").splitlines()


def positional(written):
    return [name.rstrip("=") for name in written[: written.index("*") if "*" in written else None]]


def faults(line):
    name, called, listed = line.rstrip(")").partition("(")
    try:
        value = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        yield f"{name} is gone: {error}"
        return
    if not called:
        return
    old, new = listed.split(", ") if listed else [], parameters(value)
    if positional(new)[: len(positional(old))] != positional(old):
        yield f"{name} took {positional(old)} in this order, and takes {positional(new)}"
    if lost := [p for p in old if p not in (*new, "*") and f"{p}=" not in new]:
        yield f"{name} has lost {lost}"
    if required := [p for p in new if p not in (*old, "*") and not p.endswith("=")]:
        yield f"{name} requires {required}"


def test_released_names_import_and_take_their_parameters_in_order():
    assert len(LINES) > 300
    assert [fault for line in LINES for fault in faults(line)] == []


def test_a_break_is_noticed():
    for line in ("svmlab.SVM", "svmlab.SVC(kernel=, C=)", "svmlab.SVC(*, nu=)", "svmlab.SVC.predict(self)"):
        assert len(list(faults(line))) == 1
