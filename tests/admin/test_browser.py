"""The dashboard and /docs in headless Chromium, against one real server."""

import base64
import io
import re

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect, sync_playwright

from tests.conftest import SMALL_CNN
from tests.support.harness import Served
from tests.support.pictures import write_folder
from tests.support.servers import require

PATIENCE_MS = 300_000
SECTIONS = ["Overview", "Jobs", "Images", "Words", "Texts", "Models", "Playground", "API keys"]


@pytest.fixture(scope="module")
def chromium():
    program = require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def served(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    chosen = {
        "HOME": folder,
        "ALLOWED_FOLDERS": folder,
        "EXTRACTORS": f"small={SMALL_CNN}",
        "DEFAULT_FEATURES": "small",
    }
    with Served(folder, **{f"WORDSIGHT_{name}": str(value) for name, value in chosen.items()}) as server:
        source = write_folder(folder / "pictures", range(3))
        server.client.run("ingest", {"source": str(source), "collection": "pictures", "features": []})
        yield server


@pytest.fixture
def page(chromium, served):
    """Signed in. A script's error, a breach of the page's policy or a request to anywhere else fails the test."""
    faults = []
    with chromium.new_context(base_url=served.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith(served.url), lambda route: faults.append(route) or route.abort())
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/admin")
        page.get_by_label("Admin API key").fill(served.key)
        page.keyboard.press("Enter")
        expect(page).to_have_title("Overview · Wordsight")
        yield page
    assert faults == []


def test_every_section_fits_a_phone_and_has_both_themes(page):
    page.set_viewport_size({"width": 340, "height": 640})
    for section in SECTIONS:
        page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, section
    shades = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        shades[scheme] = Image.open(io.BytesIO(page.screenshot())).convert("L").resize((1, 1)).getpixel((0, 0))
    assert shades["dark"] < 64 < 192 < shades["light"]


def test_a_gap_is_backfilled_from_the_overview_and_followed_without_reloading(page):
    page.get_by_role("button", name="Backfill 3").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.evaluate("window.isFirstLoad = true")
    expect(page.get_by_text("succeeded")).to_be_visible()
    assert page.evaluate("window.isFirstLoad")
    page.goto("/admin")
    expect(page.locator("#coverage")).to_contain_text("small 100%")

    page.goto("/admin/images")
    page.get_by_role("link", name="001.jpg").click()
    page.get_by_role("link", name="Find similar").click()
    expect(page.locator(".gallery li").first).to_have_text("001.jpg1.00")
    expect(page.locator(".gallery img").first).to_have_js_property("naturalWidth", 96)


def test_a_live_list_keeps_the_keyboards_place(page, served):
    page.goto("/admin/jobs")
    link = page.get_by_role("link", name="ingest")
    link.focus()
    served.client.submit("compact")
    expect(page.get_by_role("link", name="compact")).to_be_visible()
    expect(link).to_be_focused()


def test_a_key_is_made_and_revoked_by_keyboard(page, served):
    page.goto("/admin/keys")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Name")).to_have_css("outline-style", "solid")
    page.keyboard.type("shop\n")
    expect(page.locator("#new-key")).to_have_text(re.compile(r"ws_\w+"))
    page.wait_for_load_state()
    page.reload()
    expect(page.locator("#new-key")).to_have_count(0)
    page.get_by_role("button", name="Revoke").press("Enter")
    expect(page.get_by_text("revoked", exact=True)).to_be_visible()
    assert [key["name"] for key in served.client.call("GET", "/v1/keys")["keys"]] == ["shop"]


def test_a_photo_is_read_and_stays_chosen_for_another_try(page, served, tmp_path):
    sign = Image.new("RGB", (480, 120), "white")
    ImageDraw.Draw(sign).text((30, 30), "FRESH BREAD", fill="black", font=ImageFont.load_default(56))
    sign.save(tmp_path / "sign.png")
    page.goto("/admin/playground")
    page.get_by_label("Model").select_option("language")
    page.get_by_label("Drop a photo").set_input_files(tmp_path / "sign.png")
    expect(page.locator("#transcript")).to_have_text("FRESH BREAD")
    expect(page.locator(".box")).to_have_count(2)
    shown = page.locator("image").get_attribute("href").removeprefix("data:image/jpeg;base64,")
    assert Image.open(io.BytesIO(base64.b64decode(shown))).size == sign.size

    page.get_by_role("textbox", name="Language").fill("no such")
    page.get_by_role("button", name="Read", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("lang:")
    page.get_by_role("textbox", name="Language").fill("en")
    page.keyboard.press("Enter")
    expect(page.locator("#transcript")).to_have_text("FRESH BREAD")
    expect(page.get_by_role("alert")).to_be_hidden()

    page.goto(f"/admin/playground?model=language&image={served.client.add_image(tmp_path / 'sign.png')}")
    expect(page.locator("#transcript")).to_have_text("FRESH BREAD")


def test_two_sentences_get_the_apis_score_and_a_heat_map(page, served):
    pair = ["The dog runs.", "El perro corre deprisa."]
    page.goto("/admin/playground/sentences")
    page.get_by_label("First sentence").fill(pair[0])
    page.get_by_label("Second sentence").fill(pair[1])
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#score")).to_have_text(f"{served.client.similarity([pair])[0]['score']:.2f}")
    expect(page.get_by_role("img", name=re.compile("dog and perro")).locator(".mark")).to_have_count(3 * 4)


def test_the_api_reference_works_offline(page):
    page.goto("/docs")
    page.get_by_text("/healthz").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"')
