"""Runs the commands and the code of docs/recipes.md, for its tests and for its pictures."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from harness import BIN, DEVICE, SANITIZER_REPORT, TESTS, TIMEOUT, Daemon, environment, run, running

ROOT = TESTS.parent
SECTIONS = dict(
    section.split("\n", 1) for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
)


def blocks(title: str) -> list[tuple[str, str]]:
    """Returns the language and the text of each block of a recipe."""
    return re.findall(r"^```(\w+)\n(.*?)^```", SECTIONS[title], re.MULTILINE | re.DOTALL)


def commands(title: str) -> Iterator[list[str]]:
    for language, text in blocks(title):
        if language == "sh":
            yield from map(shlex.split, text.splitlines())
        elif language == "python":
            yield ["python", "-c", text]


def sanitizer_variables() -> dict[str, str]:
    """Python can load a sanitized engine only if the sanitizer's runtime is loaded first."""
    needed = subprocess.check_output(["ldd", BIN / "rimlight"], text=True)
    runtime = re.findall(r"=> (\S+/lib[at]san\S+)", needed)
    return {"LD_PRELOAD": " ".join([*runtime, "libstdc++.so.6"]), "ASAN_OPTIONS": "detect_leaks=0"}


class Recipe(ExitStack):
    """One recipe in a folder of its own. Leaving the `with` block stops its programs.

    The commands differ from the page's only in the daemon's private addresses and in the device.
    """

    def __init__(self, title: str, folder: Path) -> None:
        super().__init__()
        self.commands = list(commands(title))
        self.folder = shutil.copytree(ROOT / "client/examples", folder / "recipes")
        self.daemon: Daemon | None = None
        self.variables = {
            "PATH": f"{BIN}:{environment()['PATH']}",
            "PYTHONPATH": str(ROOT / "client/python"),
            "RIMLIGHT_AT": f"ipc://{folder}/no-daemon",
        }

    def run(self) -> str:
        """Runs all commands, and returns what they printed."""
        return "".join(map(self.execute, self.commands))

    def execute(self, command: list[str]) -> str:
        options = {"cwd": self.folder, "env": self.variables}
        match command:
            case ["rimlightd", *flags, "&"]:
                daemon = Daemon(*flags, prefix=("env", "-C", self.folder), quiet=True)
                self.daemon = self.enter_context(daemon)
                self.variables |= daemon.at
                return ""
            case ["rimlight", *arguments, "&"]:
                self.enter_context(running("rimlight", *arguments, **options))
                return ""
            case ["rimlight", "run", *arguments]:
                done = run("rimlight", "run", "--device", DEVICE, *arguments, **options)
            case ["rimlight", *arguments]:
                done = run("rimlight", *arguments, **options)
            case ["python", *arguments]:
                options["env"] = environment(**self.variables, **sanitizer_variables())
                options |= {"capture_output": True, "text": True, "timeout": 2 * TIMEOUT}
                done = subprocess.run([sys.executable, *arguments], **options)
            case _:
                raise ValueError(f"a recipe cannot have the command {command}")
        assert done.returncode == 0 and not SANITIZER_REPORT.search(done.stderr), done.stderr
        return done.stdout
