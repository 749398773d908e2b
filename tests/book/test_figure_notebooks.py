import jupytext
import pytest
from nbclient import NotebookClient

import mask_kernels as mk


@pytest.mark.parametrize("paper", mk.papers.list_papers())
def test_each_papers_notebook_runs_and_every_result_shows(repository, tmp_path, paper):
    sources = {path.stem: path for path in (repository / "notebooks" / "figures").glob("*.md")}
    assert {*sources} == {*mk.papers.list_papers()}
    notebook = jupytext.read(sources[paper])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    _imports, *results = (cell for cell in notebook.cells if cell.cell_type == "code")
    for cell in results:
        shown = cell.outputs[-1].data
        assert shown.keys() & {"application/vnd.vegalite.v5+json", "text/html"}
