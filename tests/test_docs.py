import re
import runpy

import pytest

from bagmc.locations import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_study_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["page"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text("utf-8")
