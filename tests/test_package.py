"""The package's shape: what it imports, what it documents, and how it prints."""

import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import ebutils as eb

ROOT = Path(__file__).parents[1]


def test_importing_loads_neither_matplotlib_nor_pandas():
    code = "import sys, ebutils; print({'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


@pytest.mark.parametrize("part", ["threshold", "dirichlet"])
def test_imports_run_one_way(part):
    source = "".join(
        p.read_text("utf-8") for p in (ROOT / "ebutils" / part).glob("*.py")
    )
    assert set(re.findall(r"from ebutils\.([a-z]\w*)", source)) == {part}


def test_the_api_appendix_lists_every_public_name():
    page = (ROOT / "book/appendices/api.md").read_text(encoding="utf-8")
    public = {name for name, value in vars(eb).items() if callable(value)}
    assert public <= set(re.findall(r":: ebutils\.(\w+)", page))


@pytest.mark.parametrize("name", eb.datasets.NAMES)
def test_data_sets_load_as_pandas_reads_them(name):
    expected = pd.read_csv(eb.datasets.path(name))
    assert pd.DataFrame(eb.datasets.load(name)).to_dict() == expected.to_dict()


def test_slider_labels_stay_text():
    class Tags(HTMLParser):
        seen, text = [], []

        def handle_starttag(self, tag, attributes):
            self.seen.append((tag, dict(attributes).get("alt")))

        def handle_data(self, data):
            self.text.append(data.strip())

    label = '<b>"a" & b</b>'
    slider = eb.plotting.slider(
        lambda _: Figure((1, 1)), [1, 2], label=label, alt=label
    )
    Tags().feed(slider._repr_html_())
    assert ("img", label) in Tags.seen and ("b", None) not in Tags.seen
    assert label in Tags.text
