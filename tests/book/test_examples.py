import ast
import re
import tomllib
from pathlib import Path

import pytest

import mask_kernels as mk
from mask_kernels import avr
from mask_kernels.board._models import UDEV_RULE

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "book" / "reference").glob("*.md"))
PAGES = [page for page in (ROOT / "README.md", *MANUAL) if "```python" in page.read_text("utf-8")]
CLAIM = re.compile(r"""  # (['"]\w+['"]|\d\w*|True|False|\[[\d, ]+\])$""")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_give_the_values_in_their_comments(page, tmp_path, monkeypatch, unavailable):
    if page.stem == "avr":
        try:
            avr.tool_versions()
        except FileNotFoundError as missing:
            unavailable(str(missing))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        lines = block.splitlines()
        for statement in ast.parse(block).body:
            code = ast.unparse(statement)
            if claimed := CLAIM.search(lines[statement.end_lineno - 1]):
                assert eval(code, namespace) == ast.literal_eval(claimed[1])
            else:
                exec(code, namespace)


def test_the_manual_names_the_whole_interface():
    manual = " ".join(page.read_text("utf-8") for page in MANUAL)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    papers = [getattr(mk.papers, name.replace("-", "_")) for name in mk.papers.list_papers()]
    modules = [mk, mk.papers, mk.gadgets, mk.shuffling, mk.probing, mk.assessment, mk.images]
    names = {name for module in modules + papers for name in module.__all__}
    assert sorted({*names, *mk.list_ciphers()} - {*re.findall(r"[\w-]+", code)}) == []


def test_the_page_on_installing_has_every_extra_and_the_udev_rule():
    page = (ROOT / "book" / "reference" / "installing.md").read_text("utf-8")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert {*re.findall(r"(?m)^\| `(\w+)` \|", page)} == {*project["optional-dependencies"]}
    assert f"\n{UDEV_RULE}\n" in page
