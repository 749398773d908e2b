"""A hub's folder: the students' accounts, their passwords, and the shared boards."""

import csv
import grp
import io
import os
import pwd
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from .._disk import in_turn, reading_record, replace_file, write_record
from ..board import QUEUE, UDEV_RULE, USB_GROUP, Member, Pool
from ._course import Enrolment
from ._source import SAVED_FOLDER

FORMAT_VERSION = 1
GROUP = "maskbook-students"
# Without the letters and digits that look alike on a printed slip. Sixteen of them are 79 bits.
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_SETTINGS = """\
# Settings of your own for JupyterHub. They override maskbook's, and setup leaves this file alone.
c = get_config()
"""
_SERVICE = """\
[Unit]
Description=Masking, Hands On
After=network.target

[Service]
ExecStart="{maskbook}" hub start --hub "{folder}"
Restart=on-failure
# One student's kernel that runs out of memory must not take the class with it.
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
"""


@dataclass
class Account:
    """`placed` has the SHA-256 of each file as it was last put into the home folder."""

    name: str
    password: str
    token: str
    is_made: bool = False
    placed: dict[str, str] = field(default_factory=dict)


class Hub:
    """Students can read `folder`, but not `private`."""

    def __init__(self, folder: Path) -> None:
        if os.geteuid() != 0:
            raise PermissionError("A hub makes and enters accounts, so run this as root.")
        self.folder = folder.resolve()
        self.private = self.folder / "private"
        self.boards = self.folder / "boards"
        self.saved_traces = self.folder / SAVED_FOLDER
        self.settings = self.private / "jupyterhub_config.py"
        self.passwords = self.private / "passwords.csv"
        self._record = self.private / "accounts.json"

    def prepare(self) -> None:
        """Make the folders and the groups, once it is seen that a student could work."""
        if self.folder.exists() and any(self.folder.iterdir()) and not self.private.is_dir():
            raise FileExistsError(f"{self.folder} holds other files. Give another --hub.")
        _check_that_anyone_can_run_python()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.private.mkdir(0o700, exist_ok=True)
        self.saved_traces.mkdir(exist_ok=True)
        if subprocess.run(["test", "-r", self.saved_traces], **_as_nobody()).returncode:
            raise PermissionError(f"Students could not read {self.folder}. Give another --hub.")
        for group in (GROUP, USB_GROUP):
            _run("groupadd", "--system", "--force", group)
        if not self.settings.exists():
            replace_file(self.settings, _SETTINGS.encode())
        service = _SERVICE.format(
            maskbook=Path(sys.executable).with_name("maskbook"), folder=self.folder
        )
        replace_file(self.folder / "maskbook-hub.service", service.encode())
        replace_file(self.folder / "50-chipwhisperer.rules", f"{UDEV_RULE}\n".encode())

    def share(self, members: list[Member] | None) -> Pool:
        """Make these the shared boards, or with None, keep those that are."""
        pool = Pool.read(self.boards) if self.boards.exists() else Pool(self.boards, ())
        if members is not None:
            pool = Pool(self.boards, tuple(members), pool.idle_seconds, pool.turn_seconds)
        pool.write()
        shutil.chown(self.boards / QUEUE, group=GROUP)
        # Sticky, so that nobody can remove another's place.
        (self.boards / QUEUE).chmod(0o1770)
        return pool

    def accounts(self) -> dict[str, Account]:
        """By the name of the student's hand-out."""
        if not self._record.exists():
            raise FileNotFoundError(f"There is no hub in {self.folder}. Run `maskbook hub setup`.")
        cause = f"{self._record} is damaged, or is from a newer maskbook."
        with reading_record(self._record, FORMAT_VERSION, damaged=cause, newer=cause) as record:
            return {name: Account(**each) for name, each in record["accounts"].items()}

    @contextmanager
    def enrolling(self, enrolments: list[Enrolment]) -> Iterator[dict[str, Account]]:
        """An account for each, made if need be. What the block changes in them is saved."""
        with in_turn(self._record):
            accounts = self.accounts() if self._record.exists() else {}
            tokens = {each.folder: each.token for each in enrolments}
            if any(tokens.get(name) != account.token for name, account in accounts.items()):
                raise ValueError(f"{self.folder} serves another course. A hub serves only one.")
            taken = {user.pw_name for user in pwd.getpwall()} | {a.name for a in accounts.values()}
            taken |= {group.gr_name for group in grp.getgrall()}
            free = (name for n in count(1) if (name := f"student{n:02}") not in taken)
            for each in enrolments:
                if each.folder not in accounts:
                    accounts[each.folder] = Account(next(free), _new_password(), each.token)
            # Before any is made, so that an interrupted run leaves no account that nobody knows.
            self._save(accounts)
            try:
                for account in accounts.values():
                    _make(account)
                replace_file(self.passwords, _slips(enrolments, accounts), 0o600)
                yield accounts
            finally:
                self._save(accounts)

    def _save(self, accounts: dict[str, Account]) -> None:
        listed = {name: asdict(account) for name, account in accounts.items()}
        write_record(self._record, FORMAT_VERSION, {"accounts": listed}, 0o600)


def user_of(account: Account) -> pwd.struct_passwd | None:
    """The system's entry, unless the account has been removed or its name is now another's."""
    with suppress(KeyError):
        if grp.getgrnam(GROUP).gr_mem.count(account.name):
            return pwd.getpwnam(account.name)
    return None


def _make(account: Account) -> None:
    if account.is_made:
        return
    if user_of(account) is None:
        groups = f"--groups={GROUP},{USB_GROUP}"
        private = ("--create-home", "--key=HOME_MODE=0700", "--user-group")
        _run("useradd", *private, groups, "--shell=/bin/bash", account.name)
    Path(pwd.getpwnam(account.name).pw_dir).chmod(0o700)
    _run("chpasswd", given=f"{account.name}:{account.password}\n")
    account.is_made = True


def _new_password() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))


def _slips(enrolments: list[Enrolment], accounts: dict[str, Account]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["name", "id", "email", "username", "password"])
    for each in enrolments:
        student, account = each.student, accounts[each.folder]
        # A spreadsheet would take such a start for a formula.
        cells = [
            f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) else cell
            for cell in (student.name, student.id, student.email)
        ]
        table.writerow([*cells, account.name, account.password])
    return text.getvalue().encode("utf-8-sig")


def _as_nobody() -> dict[str, Any]:
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}


def _check_that_anyone_can_run_python() -> None:
    with suppress(PermissionError):
        command = [sys.executable, "-I", "-c", "import mask_kernels"]
        if not subprocess.run(command, capture_output=True, **_as_nobody()).returncode:
            return
    raise PermissionError(
        f"Students could not run {sys.executable} with this package: it, or the Python that it "
        "was made from, is in a private folder. Install both outside any home, as under /opt."
    )


def _run(*command: str, given: str = "") -> None:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"{command[0]} failed: {done.stderr.strip()}")
