"""The weeks' chapters, and one small chapter's slides in a browser with no network."""

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from mask_kernels.classroom import _slides
from mask_kernels.cli.slides import slides

CHAPTER = r"""---
jupytext:
  text_representation: {extension: .md, format_name: myst}
---

# Two shares

What is left to measure?

## A sum

A secret $s$ is split, as [the next chapter](next.md) shows:

$$s = s_1 \oplus s_2$$

This is only for the speaker. **Each share alone is uniform and says nothing.**

Move the slider.

```{code-cell} ipython3
import altair as alt
import pandas as pd

from mask_kernels.views import Explorer, Slider

chart = alt.Chart().mark_text().encode(text="word:N").properties(width=1500, height=900)
controls = {"n": Slider("Shares", least=1, most=3, step=1, start=1)}
Explorer(controls, lambda n: pd.DataFrame({"word": [f"order {n - 1}"]}), chart)
```

```{code-cell} ipython3
pd.DataFrame({"square": [f"<{k * k}>" for k in range(30)]})
```

## Exercises

**1.** How many masks?

<details><summary>Answer</summary>

Just one.

</details>
"""


def test_every_week_names_chapters_that_exist():
    weeks = _slides.weeks()
    assert [week.number for week in weeks] == [1, 2, 3, 4, 5, 6]
    assert all(week.chapters and all(path.is_file() for path in week.chapters) for week in weeks)


def test_an_unknown_week_and_anothers_file_are_refused_before_any_chapter_runs(tmp_path):
    assert "1 to 6; got 7" in str(CliRunner().invoke(slides, ["7"]).exception)
    (tmp_path / "week-6.html").write_text("mine")
    result = CliRunner().invoke(slides, ["--out", str(tmp_path)])
    assert isinstance(result.exception, FileExistsError)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_chapters_slides_fit_the_screen_and_work_offline(tmp_path, page):
    (tmp_path / "chapter.md").write_text(CHAPTER)
    week = _slides.Week(1, "Masking", [tmp_path / "chapter.md"])
    (path,) = _slides.write_slides([week], tmp_path)
    problems, shown = [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.set_viewport_size({"width": 1024, "height": 768})
    page.goto(path.as_uri())
    expect(page.locator("mjx-container[display=true]")).to_have_count(1, timeout=60_000)

    slide = page.locator("section.present section.present")
    for _ in range(page.evaluate("Reveal.getTotalSlides()")):
        if slide.locator(".maskbook-chart").count():
            expect(slide).to_contain_text("order 0", timeout=60_000)
            slider = slide.locator("input[type=range]")
            slider.click(position={"x": slider.bounding_box()["width"] - 2, "y": 4})
            expect(slide).to_contain_text("order 2")
        for figure in slide.locator(".celltag_figure").all():
            expect(figure).to_be_in_viewport(ratio=0.999)
        shown.append(" ".join(slide.inner_text().split()))
        page.keyboard.press("Space")

    assert shown[1] == "Two shares What is left to measure?"
    assert shown[3] == "A sum Each share alone is uniform and says nothing."
    assert [text.count("<") for text in shown if "square" in text] == [10, 10, 10]
    assert shown[-1] == "Exercises 1. How many masks?"
    notes = " ".join(page.locator("aside.notes").all_text_contents())
    assert "only for the speaker" in notes and "Just one." in notes
    assert problems == []

    _slides._refuse_if_anothers(path)
    path.write_bytes(path.read_bytes().replace(b"How many", b"Which"))
    with pytest.raises(FileExistsError):
        _slides._refuse_if_anothers(path)
