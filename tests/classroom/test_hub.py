"""Two students and one virtual board, in Chromium.

The hub runs in namespaces of its own, over a copy of /etc and an empty /home. Its accounts, files
and processes therefore end with the test, however that ends.
"""

import csv
import os
import shutil
import socket
import stat
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from mask_kernels._resources import ROOT

MASKBOOK = "from mask_kernels.cli import main; main()"
# The arguments are the folders that students must reach, which may lie in a private one.
MACHINE = """
set -e
mount -t tmpfs none /mnt; mkdir /mnt/changes /mnt/work
for folder; do mkdir -p "/mnt/kept$folder"; mount --bind "$folder" "/mnt/kept$folder"; done
mount -t overlay none -o lowerdir=/etc,upperdir=/mnt/changes,workdir=/mnt/work /etc
for folder in $HIDDEN; do mkdir -p "$folder"; mount -t tmpfs none "$folder"; done
for folder; do mkdir -p "$folder"; mount --bind "/mnt/kept$folder" "$folder"; done
echo ready; cat
"""
ROSTER = "name,id\n=Student One,1\nÉtudiante Deux,2\n"
HOG = (
    "import os, mask_kernels as mk; board = mk.connect('usb', 'stm32f3'); "
    "board.flash('aes-unmasked'); print('process', os.getpid(), flush=True); "
    "import time; [(board.identify(), time.sleep(1)) for _ in range(999)]"
)
LAB = "from mask_kernels.classroom import Lab; Lab(1, 'usb:stm32f3').capture('unmasked');"
LOOK_AROUND = (
    "import os; print('readable:', [os.access(path, os.R_OK) or os.access(path, os.X_OK) for path "
    "in ('/home/student02', '/home/student01', '/srv/course', '/srv/maskbook/private')])"
)


class Machine:
    def __init__(self, pid):
        self.root = Path(f"/proc/{pid}/root")
        self.enter = [
            "nsenter",
            f"--target={pid}",
            "--mount",
            f"--pid=/proc/{pid}/ns/pid_for_children",
        ]
        self.maskbook = [sys.executable, "-c", MASKBOOK]
        self.hub = None

    def run(self, *command):
        done = subprocess.run([*self.enter, *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture
def machine(unavailable):
    tools = ("unshare", "nsenter", "chromium", "configurable-http-proxy")
    if not (all(map(shutil.which, tools)) and find_spec("jupyterhub") and os.geteuid() == 0):
        unavailable(f"This test needs root on Linux, the extra 'hub', and {', '.join(tools)}.")
    namespaces = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    folders = sorted({os.path.realpath(path) for path in (sys.base_prefix, sys.prefix, ROOT)})
    above = {parent for folder in folders for parent in Path(folder).parents}
    private = {str(parent) for parent in above if not parent.stat().st_mode & stat.S_IXOTH}
    hidden = " ".join(sorted(private | {"/home", "/root", "/srv", "/tmp", "/var/log"}))
    command = ["env", f"HIDDEN={hidden}", *namespaces, "sh", "-c", MACHINE, "sh", *folders]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        if first.stdout.readline() != b"ready\n":
            unavailable("This test needs to make namespaces, and mounts in them.")
        machine = Machine(first.pid)
        yield machine
    if machine.hub:
        machine.hub.wait()


def start_hub(machine):
    with socket.socket() as a, socket.socket() as b, socket.socket() as c:
        for each in (a, b, c):
            each.bind(("127.0.0.1", 0))
        ports = [each.getsockname()[1] for each in (a, b, c)]
    names = ("JupyterHub.bind_url", "JupyterHub.hub_bind_url", "ConfigurableHTTPProxy.api_url")
    with (machine.root / "srv/maskbook/private/jupyterhub_config.py").open("a") as settings:
        settings.writelines(map("c.{} = 'http://127.0.0.1:{}'\n".format, names, ports))
    machine.hub = subprocess.Popen([*machine.enter, *machine.maskbook, "hub", "start"])
    while True:
        assert machine.hub.poll() is None
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", ports[0])) == 0:
                return f"http://127.0.0.1:{ports[0]}"
        time.sleep(0.2)


def sign_in(browser, address, username, password):
    page = browser.new_page(viewport={"width": 1100, "height": 800})
    page.set_default_timeout(120_000)
    while not page.goto(f"{address}/hub/login").ok:
        time.sleep(0.2)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    return page


def run_cell(page, code):
    page.locator(".jp-Notebook-footer:visible").click()
    page.locator(".jp-CodeCell.jp-mod-active .cm-content:visible").fill(code)
    page.keyboard.press("Control+Enter")
    return page.locator(".jp-CodeCell:visible .jp-OutputArea").last


def test_a_class_signs_in_shares_the_boards_and_hands_in(machine):
    expect.set_options(timeout=120_000)
    (machine.root / "srv/roster.csv").write_text(ROSTER, encoding="utf-8")
    machine.run(*machine.maskbook, "course", "make", "/srv/roster.csv", "/srv/course", "--lab=1")
    machine.run(*machine.maskbook, "hub", "setup", "/srv/course", "--virtual-boards=1")
    passwords = machine.root / "srv/maskbook/private/passwords.csv"
    slips = [*csv.DictReader(passwords.read_text("utf-8-sig").splitlines())]
    assert [slip["name"] for slip in slips] == ["'=Student One", "Étudiante Deux"]

    address = start_hub(machine)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [sign_in(browser, address, slip["username"], slip["password"]) for slip in slips]
        stranger = sign_in(browser, address, slips[0]["username"], slips[1]["password"])
        for page in pages:
            expect(page.get_by_role("heading", name="The labs").first).to_be_visible()
            expect(page.get_by_text("| Idle")).to_be_visible()
        expect(stranger.get_by_text("Invalid username or password")).to_be_visible()

        holding = run_cell(pages[0], HOG)
        expect(holding).to_contain_text("process")
        waiting = run_cell(pages[1], LAB)
        expect(waiting).to_have_text("Waiting for the board: number 1 in the queue.")
        machine.run("sh", "-c", f"kill -9 {holding.inner_text().split()[-1]}")
        expect(waiting).to_contain_text("emulated on a virtual ChipWhisperer")
        assert "It is your turn, on virtual-" in waiting.inner_text()

        seen = run_cell(pages[1], LOOK_AROUND)
        expect(seen).to_have_text("readable: [True, False, False, False]")
        listening = machine.run("find", "/home/student02/.run", "-type", "s")
        assert listening.count("kernel-") >= 5, "a kernel's TCP port would be open to classmates"
        pages[1].keyboard.press("Control+s")
        work = machine.root / "home/student02/labs"
        expect(pages[1].locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
        other = pages[1].goto(f"{address}/user/student01/files/labs/index.ipynb")
        assert other.status == 403
        browser.close()

    # The next week's lab arrives, with her work kept. A link gets her nobody else's.
    (work / "theirs.ipynb").symlink_to("/home/student01/labs/lab-1-first-attack.ipynb")
    machine.run(*machine.maskbook, "course", "make", "/srv/roster.csv", "/srv/course", "--lab=2")
    report = machine.run(*machine.maskbook, "hub", "setup", "/srv/course")
    assert "Board virtual-1" in report
    assert [*csv.DictReader(passwords.read_text("utf-8-sig").splitlines())] == slips
    assert "left out 'theirs.ipynb'" in machine.run(*machine.maskbook, "hub", "collect", "/srv/in")
    (hers,) = (machine.root / "srv/in").glob("*deux*")
    names = sorted(path.stem for path in hers.iterdir())
    assert names == ["index", "lab-1-first-attack", "lab-2-randomness"]
    assert "readable:" in (hers / "index.ipynb").read_text("utf-8")
    given = machine.root / "srv/course/hand-outs" / hers.name / "lab-2-randomness.ipynb"
    assert (hers / given.name).read_bytes() == given.read_bytes()
