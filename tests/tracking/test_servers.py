import shutil
import subprocess
import sys

import psutil
import pytest
from commands import call
from playwright.sync_api import expect, sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def links(study):
    command = [sys.executable, "-m", "segbench", "ui"]
    process = psutil.Popen(command, cwd=study.folder, stdout=subprocess.PIPE, text=True)
    try:
        found = dict(process.stdout.readline().strip().split(": ") for _ in range(3))
        servers = process.children(recursive=True)
        sockets = [each for server in servers for each in server.net_connections()]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        yield found
    finally:
        process.terminate()
        process.wait()
    assert not psutil.wait_procs(servers, timeout=30)[1]


@pytest.mark.slow
@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_links_open_on_the_runs_and_the_trials(links):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.goto(links["Latest study, side by side"])
        for name in ("rgb_lbp unet3", "rgb_lbp unet4"):
            expect(page.get_by_role("cell", name=name, exact=True).first).to_be_visible()
        page.goto(links["Optuna dashboard"])
        page.get_by_text("rgb_lbp unet3").click()
        expect(page.get_by_text("Best Trial").first).to_be_visible()


def test_without_a_study_there_is_nothing_to_serve():
    done = call("segbench", "ui")
    assert done.returncode == 2
    assert "No study was found" in done.stderr
