import json

import altair as alt
import pandas as pd
import pytest
import vl_convert

import mask_kernels as mk
from mask_kernels.views import Choice, Explorer, Slider, inner_product, moments
from mask_kernels.charts.parts.display import mime_bundle, specification
from mask_kernels.views.information import curves


def drawn(spec):
    """In the version of Vega-Lite that JupyterLab has."""
    return vl_convert.vegalite_to_svg(spec, vl_version="5.21")


@pytest.fixture
def explorer():
    def compute(width, letter):
        if letter == "c":
            raise ValueError("c will not do")
        return pd.DataFrame({"label": [f"{letter} at {width:.2f}"]})

    controls = {
        "width": Slider("Width", -0.3, 0.3, 0.05, start=0.0, static_step=0.1),
        "letter": Choice("Letter", ["a", "b", "c"], start="b", static_options=["a", "b"]),
    }
    return Explorer(controls, compute, alt.Chart().mark_text().encode(text="label:N"))


@pytest.mark.parametrize(("width", "letter"), [(-0.3, 0), (0.1, 1), (0.3, 0)])
def test_static_controls_pick_the_matching_frame_and_no_other(explorer, width, letter):
    spec = explorer._static_spec()
    spec["params"][0]["value"], spec["params"][1]["value"] = width, letter
    picture = drawn(spec)
    assert picture.count("</text>") == 1
    assert f">{'ab'[letter]} at {width:.2f}<" in picture


def test_live_controls_recompute_and_show_a_refusal(explorer):
    slider, dropdown, output = explorer._widget().children
    slider.value = 0.25
    assert "b at 0.25" in json.dumps(output.outputs)
    dropdown.value = "c"
    assert output.outputs[0]["data"] == {"text/plain": "c will not do"}


@pytest.mark.parametrize(
    ("make", "settings", "text"),
    [
        (moments.explorer, {"order": 2, "noise": 0.3}, "never"),
        (inner_product.figure_3_explorer, {"L2": 5}, "L = (1, 5): final slope −3"),
        (inner_product.map_explorer, {"noise": 4}, "56 values beat 7"),
        (
            inner_product.curve_explorer,
            {"n_shares": 3, "L2": 65, "L3": 91, "leakage": "Hamming weight", "noise": -0.5},
            "final slope −8",
        ),
    ],
)
def test_the_books_explorers_draw_what_is_asked(make, settings, text):
    assert text in drawn(make()._live_spec(settings))


def test_a_curves_name_cannot_end_the_pages_script(monkeypatch):
    monkeypatch.setenv("MASKBOOK_STATIC", "1")
    chart = curves({"</script><b>": mk.mutual_information(mk.InnerProduct([1]), [1, 2])})
    page = mime_bundle(specification(chart))["text/html"]
    assert (page.count("</script>"), page.count("<b>")) == (1, 0)


def test_a_value_below_precision_is_named_and_not_drawn():
    result = mk.mutual_information(mk.InnerProduct([1, 7]), [1, 10, 1e30])
    assert "below " in result._repr_html_()
    assert result.chart().data.noise_variance.tolist() == [1, 10]
