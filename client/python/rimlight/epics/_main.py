"""The command line. Nothing here needs the EPICS libraries until the arguments are checked."""

import argparse
import logging
import math
import re
import sys

import rimlight

NAME = r"[A-Za-z0-9._-]{1,64}"
USAGE_ERROR = 2  # the service is not restarted after this exit status


class _LineFormatter(logging.Formatter):
    """Writes one line for each message, whatever a client or a detector has put into it."""

    def format(self, record: logging.LogRecord) -> str:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.getMessage())
        return f"rimlight-epics: {text}"


def _checked(text: str, pattern: str, what: str, cure: str) -> str:
    if not re.fullmatch(pattern, text):
        raise argparse.ArgumentTypeError(f"{text!r} is not {what}; {cure}")
    return text


def _topic(text: str) -> str:
    return _checked(text, f"{NAME}/{NAME}", "a topic", "write STREAM/OUTPUT, as in cam1/beam")


def _prefix(text: str) -> str:
    cure = "use letters, digits and _ - + : ; [ ] < > { }"
    return _checked(text, r"[A-Za-z0-9_+:;\[\]<>{}-]*", "the start of a variable's name", cure)


def _input(text: str) -> tuple[str, str]:
    cure = "write STREAM=VARIABLE, as in cam1=13SIM1:Pva1:Image"
    stream, _, variable = _checked(text, f"{NAME}=[!-~]+", "an input", cure).partition("=")
    return stream, variable


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time; give seconds above 0, or inf")
    return seconds


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rimlight-epics",
        description="Serves the results and options of rimlightd as EPICS variables, "
        "and sends it the frames of an areaDetector.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("topics", nargs="*", type=_topic, metavar="STREAM/OUTPUT", help="default: all but raw")
    add("--at", metavar="ADDRESS", help="the daemon's serve address (default: RIMLIGHT_AT)")
    add("--prefix", type=_prefix, default="rimlight:", help="of all names (default: rimlight:)")
    add("--writable", action="store_true", help="lets EPICS clients change the live options")
    add(
        "--stale",
        type=_seconds,
        default=5.0,
        metavar="SECONDS",
        help="raises an alarm after this time without a result (default: 5)",
    )
    add(
        "--late",
        type=_seconds,
        default=2.0,
        metavar="SECONDS",
        help="raises an alarm for a result that is delayed by this time (default: 2)",
    )
    add(
        "--input",
        type=_input,
        action="append",
        default=[],
        dest="inputs",
        metavar="STREAM=VARIABLE",
        help="sends the frames of an NTNDArray as a stream; may be repeated",
    )
    add("--version", action="version", version=f"%(prog)s {rimlight.__version__}")
    arguments = parser.parse_intermixed_args()
    streams = [stream for stream, _ in arguments.inputs]
    for stream in streams:
        if streams.count(stream) > 1:
            parser.error(f"the stream {stream} has two inputs; give each input its own stream")
    try:
        rimlight.status(arguments.at, timeout=0)
    except (OSError, ValueError, rimlight.Error) as error:
        if not isinstance(error, rimlight.Timeout):  # the daemon may start later
            parser.error(str(error))
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("rimlight").setLevel(logging.INFO)
    logging.getLogger("caproto").setLevel(logging.ERROR)  # it warns of each batch for a slow client
    try:
        from rimlight.epics._bridge import run
    except ModuleNotFoundError as error:
        print(
            f"rimlight-epics: the Python module {error.name} is missing; install rimlight with "
            "its extra, as in: pip install './client/python[epics]'",
            file=sys.stderr,
        )
        return USAGE_ERROR
    return run(arguments)
