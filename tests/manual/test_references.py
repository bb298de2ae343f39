"""Whatever the manual points to exists: pages, headings, pictures, files of the checkout, and the commands' flags."""

import re

import pytest

from tests.manual.runner import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
SOURCE_FILE = re.compile(r"`((?:\w+/)+[\w.-]+\.(?:py|js|css))`")
FLAG = re.compile(r"(?<![\w-])--[a-zA-Z]+(?:-[a-z]+)*(?![\w-])")
OTHER_PROGRAMS = {"--help", "--nproc-per-node", "--directory", "--delete"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def text(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def flags():
    sources = [*ROOT.glob("wsl_viz/cli/*.py"), *ROOT.glob("benchmarks/*.py"), *ROOT.glob("tools/*.py")]
    return OTHER_PROGRAMS.union(*(FLAG.findall(text(source)) for source in sources))


@each_page
def test_its_links_lead_somewhere(page):
    for path, anchor in LINK.findall(text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_the_files_and_flags_that_it_names_exist(page, flags):
    places = ROOT, ROOT / "wsl_viz", ROOT / "wsl_viz/viewer"
    assert [path for path in SOURCE_FILE.findall(text(page)) if not any((one / path).exists() for one in places)] == []
    assert set(FLAG.findall(text(page))) - flags == set()


def test_every_page_and_picture_is_linked_and_the_pictures_are_small():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in LINK.findall(text(page)) if path}
    pictures = list((ROOT / "docs/pictures").iterdir())
    assert {path.resolve() for path in (*PAGES[1:], *pictures)} - linked == set()
    assert sum(picture.stat().st_size for picture in pictures) < 1_600_000
