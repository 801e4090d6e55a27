"""Tell a notebook's code from its prose, so that an edit to the prose needs no new run."""

import ast
from copy import deepcopy

from nbformat import NotebookNode

_INJECTED = "injected-parameters"


def code_of(notebook: NotebookNode) -> list[str]:
    """Return what each code cell does, whatever its comments and layout, and without injected parameters."""
    return [_meaning(cell.source) for cell in notebook.cells if _is_own_code(cell)]


def with_outputs(notebook: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """Return `notebook` with the outputs and parameters of `executed`, which is a run of the same code."""
    outputs = (cell.outputs for cell in executed.cells if _is_own_code(cell))
    merged = NotebookNode({**executed, "cells": []})
    injected = [cell for cell in executed.cells if _INJECTED in tags(cell)]
    for cell in deepcopy(notebook.cells):
        if _INJECTED in tags(cell):
            continue
        if _is_own_code(cell):
            cell.outputs = next(outputs)
        merged.cells.append(cell)
        if "parameters" in tags(cell):
            merged.cells += injected
            injected = []
    return merged


def tags(cell: NotebookNode) -> list[str]:
    """Return a cell's tags."""
    return cell.metadata.get("tags", [])


def _is_own_code(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and _INJECTED not in tags(cell) and _meaning(cell.source) != _meaning("")


def _meaning(source: str) -> str:
    try:
        return ast.dump(ast.parse(source))
    except SyntaxError:  # IPython's magics are not Python.
        return source
