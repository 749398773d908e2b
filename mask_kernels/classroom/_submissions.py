"""What a handed-in notebook holds. Nothing is run, and no fault of the file is an error."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._answers import ANSWER_LINE
from ._identity import slug
from ._notebooks import STAMP, is_as_stamped

_MAX_BYTES = 100 * 2**20
_MAX_CELLS = 1000
_MAX_CHARACTERS = 1_000_000
_LAB_IN_CODE = re.compile(r"^\w+ *= *Lab\( *(?:number *= *)?(\d\d?) *[,)]", re.M)
_LAB_IN_NAME = re.compile(r"(?:^|-)lab-?(\d\d?)(?=-|$)")


@dataclass
class Submission:
    """`fault` says why it is unreadable, and `token` which hand-out it came from.

    `outputs` has what each cell hands in for each lab, in the order in which they last ran.
    """

    path: Path
    lab: int | None = None
    code: list[str] = field(default_factory=list)
    outputs: dict[int, list[dict[str, str]]] = field(default_factory=dict)
    token: str | None = None
    has_run: bool = False
    is_as_stamped: bool = False
    fault: str = ""


def notebooks_in(folder: Path) -> list[Path]:
    """Their paths within `folder`, but for JupyterLab's checkpoints and macOS's shadows."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path
        for path in paths
        if path.suffix.lower() == ".ipynb"
        and not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    )


def read_submission(folder: Path, path: Path) -> Submission:
    """The notebook at `path` within `folder`."""
    named = _LAB_IN_NAME.search(slug(path.stem))
    submission = Submission(path, int(named[1]) if named else None)
    try:
        if (folder / path).resolve() != folder.resolve() / path:
            submission.fault = "is a link to another file"
        elif (folder / path).stat().st_size > _MAX_BYTES:
            submission.fault = f"is over {_MAX_BYTES // 2**20} MB"
        else:
            _fill(submission, json.loads((folder / path).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        submission.fault = "is not a readable notebook"
    return submission


def _fill(submission: Submission, notebook: Any) -> None:
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    # Half an emoji is valid JSON, and no valid Python.
    code = ["".join(cell["source"]).encode(errors="replace").decode() for cell in cells]
    if opened := _LAB_IN_CODE.search("\n".join(code)):
        submission.lab = int(opened[1])
    if stamp := notebook.get("metadata", {}).get(STAMP):
        submission.token = str(stamp["token"])
        submission.is_as_stamped = is_as_stamped(notebook)
    if len(code) > _MAX_CELLS or sum(map(len, code)) > _MAX_CHARACTERS:
        submission.fault = (
            f"has over {_MAX_CELLS:,} cells or {_MAX_CHARACTERS:,} characters of code"
        )
        return
    submission.code = code
    submission.has_run = any(cell.get("execution_count") or cell.get("outputs") for cell in cells)
    for cell in sorted(cells, key=lambda cell: cell.get("execution_count") or 0):
        printed = "".join("".join(output.get("text", "")) for output in cell.get("outputs", []))
        answers: dict[int, dict[str, str]] = defaultdict(dict)
        for lab, name, text in ANSWER_LINE.findall(printed.replace("\r\n", "\n")):
            answers[int(lab)][name] = text
        for lab, given in answers.items():
            submission.outputs.setdefault(lab, []).append(given)
