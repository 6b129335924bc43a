"""Regenerates this folder and the README's screenshot from the demo. Needs Playwright, and Chromium on PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console

import pipeline
from pipeline.render.terminal import report_summary

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    report = pipeline.demo(scratch, pipeline.load_config(ROOT / "config" / "on-prem.yaml"))
    console = Console(width=80, color_system=None)
    with console.capture() as printed:
        console.print(report_summary(report))
    lines = printed.get().splitlines()
    (HERE / "terminal.txt").write_text("".join(f"{line.rstrip()}\n" for line in lines), "utf-8")
    shutil.copy(Path(scratch) / "summary.json", HERE)

    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": 1040, "height": 800}, device_scale_factor=1.5)
    page.goto((Path(scratch) / "report.html").as_uri(), wait_until="networkidle")
    brief = page.locator("#brief").bounding_box()
    top = {"x": 0, "y": 0, "width": 1040, "height": brief["y"] + brief["height"] + 16}
    page.screenshot(path=ROOT / "docs" / "images" / "report.png", full_page=True, clip=top)
    page.pdf(path=HERE / "report.pdf", format="A4")
