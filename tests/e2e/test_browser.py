"""The monitor's page in headless Chromium. SINOFLOW_SCREENSHOTS names a folder for pictures."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from monitoring import monitored
from recordings import Pulsar, series, sigproc_header
from running import sinoflow
from services import until

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.browser

# The picture's axial slice, as the browser has it.
AXIAL = """
const image = document.getElementById("preview"), canvas = new OffscreenCanvas(32, 32);
if (!image.naturalWidth) return null;
canvas.getContext("2d").drawImage(image, 28, 80, 668, 668, 0, 0, 32, 32);
const bytes = canvas.getContext("2d").getImageData(0, 0, 32, 32).data;
return Array.from(bytes.filter((_, i) => i % 4 == 0));
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in [
        "headless=new",
        "no-sandbox",
        "disable-gpu",
        "disable-dev-shm-usage",
        "window-size=1440,1000",
        "disable-background-networking",
        "disable-component-update",
        "no-proxy-server",
    ]:
        options.add_argument(f"--{argument}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as chromium:
        yield chromium


def visit(browser, monitor):
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(monitor.address)


def text_of(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return browser.execute_script(script, selector)


def has_loaded(browser, name):
    return browser.execute_script(f"return document.getElementById('{name}').naturalWidth")


def keep_looks(browser, name):
    assert not browser.get_log("browser")
    if folder := os.environ.get("SINOFLOW_SCREENSHOTS"):
        browser.save_screenshot(str(Path(folder, f"{name}.png")))


def click(browser, x, y):
    """At a pixel of the preview."""
    script = "return document.getElementById('preview').getBoundingClientRect().toJSON()"
    box, actions = browser.execute_script(script), webdriver.ActionChains(browser)
    pointer, zoom = actions.w3c_actions.pointer_action, box["width"] / 1280
    pointer.move_to_location(round(box["x"] + zoom * x), round(box["y"] + zoom * y)).click()
    actions.perform()


def type_in(browser, name, text):
    field = browser.find_element("name", name)
    field.send_keys(webdriver.Keys.CONTROL, "a")
    field.send_keys(text, webdriver.Keys.ENTER)


def test_a_click_moves_a_slice_and_the_image_changes(browser):
    made = "--columns 96 --rows 48 --views 12000 --angle-step 2 --voids 3 --defect-size 5:9"
    sinoflow(f"simulate ct scan.h5 {made}")
    with monitored("ct scan.h5 --window 90 --hop 30 --pace 0.6 --detect void --out out") as monitor:
        visit(browser, monitor)
        rows = monitor.service.until(lambda: text_of(browser, "#detections tbody tr"))
        assert rows[0].endswith("void")
        until(lambda: has_loaded(browser, "plot"))
        before = until(lambda: browser.execute_script(AXIAL))
        keep_looks(browser, "ct")

        void = max(monitor.state()["detections"], key=lambda found: abs(found["voxel"][0] - 24))
        depth, row, column = void["voxel"]
        click(browser, 1000, 80 + 254 * (depth + 0.5) / 48)  # in the first side view
        monitor.until(lambda state: abs(state["preview"]["slices"][0] - depth) <= 1)
        place = int((row + 0.5) / 3) * 32 + int((column + 0.5) / 3)
        monitor.service.until(lambda: browser.execute_script(AXIAL)[place] < before[place] - 80)

        type_in(browser, "center", "46")
        monitor.until(lambda state: state["preview"]["center"] == 46)
        type_in(browser, "white", "-4")
        monitor.service.until(lambda: min(browser.execute_script(AXIAL)) > 250)
        type_in(browser, "slice", "999")
        until(lambda: "from 0 to 47" in text_of(browser, "#answer")[0])
        monitor.service.end(signal.SIGTERM)
    until(lambda: "ended" in text_of(browser, "#state")[0])


def test_a_detection_arrives_and_header_text_stays_text(browser):
    name, tsamp_s, samples = "<img src=x onerror=document.title='run'>", 0.004, 32768
    search = "--spin 10:60 --pb 100:240 --a1-max 0.1 --harmonics 2 --candidates 0"
    with monitored(
        f"pulsar - {search} --window {samples * tsamp_s} --hop 131.072 --out out"
    ) as monitor:
        visit(browser, monitor)
        until(lambda: text_of(browser, "#count") == ["none yet"])
        data = series(Pulsar(31.7, 131, 0.08), 45, 2 * samples, tsamp_s, 0).astype("f4")
        monitor.service.feed(sigproc_header(tsamp=tsamp_s, source_name=name) + data.tobytes())
        cells = monitor.service.until(lambda: text_of(browser, "#detections td"))
        assert float(cells[0]) == pytest.approx(31.7, abs=0.01)
        assert cells[-1] == name
        until(lambda: has_loaded(browser, "plot") and has_loaded(browser, "preview"))
        assert name in text_of(browser, "#input")[0]
        assert browser.title != "run"
        assert len(browser.find_elements("tag name", "img")) == 2
        keep_looks(browser, "pulsar")
        monitor.service.end()
