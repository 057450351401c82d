import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.review_browser import press
from ioid.review.decisions import Decided, read_decisions
from ioid.review.server import create_app, listen, make_server
from tests.review.tiny import DOG, HEIGHT, HUGE, LEFT, MARKUP, RIGHT, SPECK, STANDING, WALKING, WIDTH, span

MAN, OTHER_MAN, WALKED = span(WALKING, "man"), span(STANDING, "man"), span(WALKING, "dog")


@pytest.fixture
def url(browser, open_session):
    server = make_server(create_app(open_session()))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        yield address
        server.should_exit = True
        thread.join()


@pytest.fixture
def saved(project):
    return lambda image_id=8: read_decisions(project / "decisions.jsonl").get(("tiny", image_id), Decided())


def asked(page):
    return page.inner_text("#caption"), page.inner_text("#caption .current")


def selected(page):
    return [int(row.get_attribute("data-id")) for row in page.locator("[aria-selected=true]").all()]


def click(page, x, y):
    """At a point of the photo, which is shown whole."""
    box = page.locator("#photo").bounding_box()
    scale = min(box["width"] / WIDTH, box["height"] / HEIGHT)
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(left + (x - WIDTH / 2) * scale, top + (y - HEIGHT / 2) * scale)
    press(page)


def test_nouns_are_marked_as_in_the_paper_and_not_by_colour_alone(url, open_tab):
    page = open_tab(url)
    look = "e => [getComputedStyle(e).color, getComputedStyle(e).textDecorationLine, e.dataset.mark]"
    assert [noun.evaluate(look) for noun in page.locator("#caption .noun").all()] == [
        ["rgb(255, 112, 112)", "underline", "2"],
        ["rgb(92, 179, 255)", "none", "1"],
    ]
    assert selected(page) == [LEFT]
    assert all(word in page.inner_text("#keys") for word in ("accept", "none", "skip", "undo", "discard", "zoom"))


def test_a_whole_queue_by_keyboard(url, open_tab, saved):
    page = open_tab(url)
    press(page, "1", "2", "Enter")
    assert saved().answers == {MAN: [RIGHT]}
    assert (asked(page), selected(page)) == ((STANDING, "man"), [RIGHT]), "the correction is offered again"
    press(page, "Enter", "s", "d", "n")
    assert saved().answers == {MAN: [RIGHT], OTHER_MAN: [RIGHT]}
    assert saved(HUGE).discarded
    assert list(saved(7).answers.values()) == [[]]
    assert "Skipped nouns: 1" in page.inner_text("#end")
    press(page, "Enter")
    assert asked(page) == (WALKING, "dog")
    press(page, "ArrowUp", "Space", "Enter")
    assert saved().answers[WALKED] == [DOG, SPECK]
    assert "Nothing is left" in page.inner_text("#end")
    seconds = sum(saved(image_id).seconds for image_id in (7, 8, HUGE))
    counts, _, pace = page.inner_text("#progress").rpartition(" · ")
    assert counts == "5 of 5 nouns · 3 of 3 images"
    assert seconds > 0
    assert float(pace.split()[0]) == pytest.approx(seconds / 3, abs=0.06)


def test_undo_goes_back_through_images_and_a_reload(url, open_tab, saved):
    page = open_tab(url)
    press(page, "Shift+Digit2", "Shift+Enter", "d")
    assert saved().answers == {MAN: [RIGHT], OTHER_MAN: [RIGHT], WALKED: [DOG]}
    page.reload()
    press(page)
    assert page.inner_text("#image") == "tiny/7"
    press(page, "u")
    assert not saved(HUGE).discarded
    press(page, "u", "u")
    assert (saved().answers, asked(page), selected(page)) == ({}, (WALKING, "man"), [LEFT])
    assert page.inner_text("#status") == "Nothing to undo"


def test_clicks_toggle_and_a_speck_can_be_zoomed(url, open_tab, saved):
    page = open_tab(url)
    for point in ((60, 100), (320, 100), (180, 230)):
        click(page, *point)
    assert selected(page) == [RIGHT, DOG]
    page.click(f'[data-id="{SPECK}"] canvas')
    press(page)
    click(page, WIDTH / 2, HEIGHT / 2 + 8)
    press(page, "Enter")
    assert saved().answers == {MAN: [DOG, SPECK, RIGHT]}


def test_two_tabs_do_not_overwrite_each_other_unseen(url, open_tab, saved):
    first, second = open_tab(url), open_tab(url)
    press(first, "Shift+Digit2", "Enter")
    press(second, "Enter")
    assert "Not saved" in second.inner_text("#problem")
    assert (saved().answers, selected(second)) == ({MAN: [RIGHT]}, [RIGHT])
    press(second, "1", "Enter")
    press(first, "u")
    assert "Not saved" in first.inner_text("#problem")
    assert saved().answers == {MAN: [LEFT, RIGHT]}


def test_captions_and_category_names_stay_text(url, open_tab, saved):
    page = open_tab(f"{url}#tiny/{HUGE}")
    assert asked(page) == (MARKUP, "dog")
    assert "<b>ball</b>" in page.inner_text("#segments")
    assert page.locator("main img, main script, main b").count() == 0
    press(page, "Enter")
    assert saved(HUGE).answers == {span(MARKUP, "dog"): [DOG]}


def test_a_missing_photo_or_image_does_not_stop_the_work(url, open_tab, project, saved):
    (project / "1.png").unlink()
    page = open_tab(f"{url}#tiny/404")
    assert "no image tiny/404" in page.inner_text("#problem")
    assert "1.png: no such file" in page.inner_text("#hint")
    press(page, "Enter")
    assert (asked(page), saved().answers) == ((MARKUP, "dog"), {})


def test_another_site_in_the_same_browser_gets_nothing(url, browser, project, saved):
    (project / "site").mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=project / "site")
    attempts = """async (image) => {
      const works = (promise) => promise.then(() => true, () => false);
      const post = { method: "POST", body: '{"discarded":true}' };
      return [
        await works(fetch(image)),
        await works(Object.assign(new Image(), { src: `${image}/photo` }).decode()),
        await works(fetch(image, { ...post, headers: { "Content-Type": "application/json" } })),
        await works(fetch(image, { ...post, mode: "no-cors" })),
      ];
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        results = page.evaluate(attempts, f"{url}api/images/tiny/8")
        site.shutdown()
    assert results == [False] * 4
    assert not saved().discarded
