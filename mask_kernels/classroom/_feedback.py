"""A student's page of feedback. It holds no secret, and nothing of any other student."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Feedback for {{ name }}</title>
<style>
:root { color-scheme: light dark; --right: #1a7f37; --wrong: #c0392b; }
@media (prefers-color-scheme: dark) { :root { --right: #56d364; --wrong: #ff8a7a; } }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h2 { margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #8886; line-height: 1.25; }
section { margin: 1rem 0; padding-left: 1rem; border-left: 4px solid var(--tone, #888); }
.right { --tone: var(--right); }
.wrong { --tone: var(--wrong); }
h4 { display: flex; justify-content: space-between; gap: 1rem; margin: 0; }
h4 span { color: var(--tone); white-space: nowrap; }
section p { margin: 0.25rem 0; white-space: pre-wrap; }
code, pre { font-family: ui-monospace, monospace; font-size: 0.9em; }
pre { margin: 0.25rem 0; padding: 0.5rem; background: #8882; overflow-x: auto; }
summary { cursor: pointer; }
</style>
{% macro judged(item) %}
<section class="{{ '' if item.marks is none else 'wrong' if item.hint else 'right' }}">
<h4><code>{{ item.name }}</code>
{% if item.marks is none %}<span>Not marked</span>
{% else %}
<span>{{ "Right" if not item.hint else "Wrong" if item.handed_in else "Missing" }}:
{{ item.marks }} of {{ item.out_of }}</span>
{% endif %}</h4>
{% if item.hint %}<p>{{ item.hint | with_code }}</p>{% endif %}
{% if item.handed_in %}{{ caller() }}{% endif %}
</section>
{% endmacro %}
<h1>Feedback for {{ name }}</h1>
{% for number, lab in labs %}
<h2>Lab {{ number }}: {{ lab.title }}</h2>
<p>{% if lab.marks is none %}<strong>Not marked.</strong>
{% else %}
<strong>{{ lab.marks }} of {{ lab.out_of }} marks</strong> for <code>{{ lab.file }}</code>.
{% endif %}
{% if marks[number] and marks[number] != lab.marks | string %}
Your instructor has entered <strong>{{ marks[number] }}</strong>.
{% endif %}</p>
{% if lab.troubles %}<p>In marking: {{ lab.troubles | join("; ") }}.</p>{% endif %}
{% if lab.functions %}<h3>Your functions</h3>{% endif %}
{% for item in lab.functions %}{% call judged(item) %}
<details{{ " open" if item.hint }}><summary>What you handed in</summary>
<pre>{{ item.handed_in }}</pre></details>
{% endcall %}{% endfor %}
{% if lab.answers %}<h3>The challenge</h3>{% endif %}
{% for item in lab.answers %}{% call judged(item) %}
<p>You handed in <code>{{ item.handed_in }}</code>.</p>
{% endcall %}{% endfor %}
{% endfor %}
</html>
"""


def page(name: str, labs: Mapping[str, Any], marks: Mapping[str, str]) -> bytes:
    """`labs` has each `Result` as a dict, and `marks` what stands in the table, by lab."""
    in_order = sorted(labs.items(), key=lambda each: int(each[0]))
    return _template().render(name=name, labs=in_order, marks=marks).encode(errors="replace")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["with_code"] = _with_code
    return environment.from_string(_PAGE)


def _with_code(hint: str) -> Markup:
    """Hints have code between backticks."""
    pieces = enumerate(hint.split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if k % 2 else escape(p) for k, p in pieces)
