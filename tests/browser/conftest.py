import pytest

from tests.browser.filming import with_camera
from tests.driving import new_page, serving
from tests.video.filming import story
from tests.words.tiny import NOT_DOWNLOADED, SIGLIP


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served-home"), WSL_VIZ_WORDS=str(SIGLIP)) as running:
        yield running


@pytest.fixture(scope="session")
def owner(tmp_path_factory):
    """For tests that add jobs and models. Its first request is for a sub-page, which Streamlit treats differently."""
    with serving(tmp_path_factory.mktemp("own-home"), WSL_VIZ_WORDS=NOT_DOWNLOADED) as running:
        yield running


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with with_camera([image for image in story() for _ in range(3)], tmp_path_factory.mktemp("camera")) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A 1280 x 720 tab, which must end with no script error and no Python traceback."""
    tab, errors = new_page(browser), []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    yield tab
    errors += tab.get_by_test_id("stException").all_inner_texts()
    tab.close()
    assert errors == []
