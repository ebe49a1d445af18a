"""The command-line flag that training commands share for the hub."""

from typing import Annotated

from typer import Option

PushToHub = Annotated[
    str | None, Option(metavar="OWNER/NAME", help="Publish the result to this private hub repository.")
]
