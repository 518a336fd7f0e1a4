"""`weir web`."""

from __future__ import annotations

import re
import shlex
import socket
from pathlib import Path

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.rundir.contact import this_user

_SEGMENTS = re.compile(r"(/(?!\.\.?(/|$))[\w.~@+,=-]+)*", re.ASCII)
_HOST_NAME = re.compile(r"[\w.-]+|[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,}", re.ASCII)


def _base_path(_: click.Context, __: click.Parameter, text: str) -> str:
    path = f"/{text.strip('/')}".rstrip("/")
    if not _SEGMENTS.fullmatch(path):
        raise click.BadParameter("use letters, digits and . _ ~ @ + , = - between slashes")
    return path


def _host_names(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not _HOST_NAME.fullmatch(name):
            raise click.BadParameter(
                f'"{name}" is not a host name like hub.example.org; give no scheme, port or *'
            )
    return names


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="0 takes any free port. Default: the first that is free from 8710.",
)
@click.option(
    "--listen", metavar="ADDRESS", help="Default: 127.0.0.1. Any other needs TLS in front."
)
@click.option("--socket", "file", metavar="PATH", help="Listen on this Unix socket, not on a port.")
@click.option(
    "--base-path",
    default="",
    callback=_base_path,
    metavar="P",
    help="Serve below this path, for a proxy that passes it on.",
)
@click.option(
    "--allow-host",
    "proxies",
    multiple=True,
    callback=_host_names,
    metavar="NAME",
    help="The host name by which browsers reach a proxy in front. Repeatable.",
)
@request.json_option
def command(
    port: int | None,
    listen: str | None,
    file: str | None,
    base_path: str,
    proxies: tuple[str, ...],
    as_json: bool,
) -> None:
    """Serve all of your runs to a browser, and as a JSON API, until Ctrl-C.

    The link that it prints signs you in, so keep it to yourself. `weir token add` lets a colleague
    in. The runs do not depend on the server, and go on when it ends.

    \b
    Examples:
      weir web
      weir web --socket ~/weir.sock
      weir web --port 8800 --base-path /node/login1/8800 --allow-host ondemand.example.org
    """
    if file is not None and (port is not None or listen is not None):
        raise click.UsageError("--socket cannot go with --port or --listen")
    if "" in (file, listen):
        raise click.UsageError("--socket needs a path, and --listen an address")
    from workflow.web import server, tokens

    address, path = listen or "127.0.0.1", Path(file).absolute() if file else None
    listening = server.listening_on_file(path) if path else server.listening_on_port(address, port)
    with listening as listener:
        token = tokens.add_owner()
        if path:
            near, target, url = server.DEFAULT_PORT, str(path), f"http://localhost{base_path}/"
        else:
            bound, near = listener.getsockname()[:2]
            reached = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
            target = f"[{reached}]:{near}" if ":" in reached else f"{reached}:{near}"
            url = f"http://{target}{base_path}/"
            if not server.is_loopback(listener):
                output.warn(
                    f"on {address}, tokens cross the network in the clear; put TLS in front"
                )
        if as_json:
            output.print_json({"url": url, "token": token} | ({"socket": target} if path else {}))
        else:
            link = f"http://127.0.0.1:{near}{base_path}/#token={token}"
            login = f"{this_user()}@{socket.gethostname()}"
            tunnel = shlex.join(["ssh", "-N", "-L", f"{near}:{target}", login])
            here = [] if path else ["Open this link, which signs you in:", f"  {url}#token={token}"]
            far = ["From another machine, first run there:", f"  {tunnel}"]
            far += [] if here and link in here[1] else ["and then open:", f"  {link}"]
            print(output.safe("\n".join([*here, *far])), flush=True)
            output.info("Ctrl-C stops the server; the runs go on")
        server.serve(listener, base_path, [address], proxies, output.info)
