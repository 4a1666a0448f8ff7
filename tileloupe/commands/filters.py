"""tileloupe filters"""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tileloupe.commands.options import Kernels

if TYPE_CHECKING:
    from tileloupe.kernels.chain.declaration import Filter
    from tileloupe.kernels.chain.parameters import Parameter


def filters(
    kernels: Kernels = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not text.")] = False,
) -> None:
    """List every filter, with its parameters."""
    from tileloupe.kernels.chain.parameters.common import CHANNELS, ENABLED
    from tileloupe.kernels.chain.user_kernel import catalog_with
    from tileloupe.kernels.filters import by_kind

    kinds = by_kind(catalog_with(kernels or ()))
    if as_json:
        listed = [_filter_fields(f, kind) for kind, members in kinds.items() for f in members]
        common = [_parameter_fields(parameter) for parameter in (CHANNELS, ENABLED)]
        print(json.dumps({"version": 1, "filters": listed, "common_parameters": common}, indent=2))
        return
    for kind, members in kinds.items():
        if members:
            print(kind)
            for declared in members:
                print(
                    f"  {declared.name}: {declared.summary}",
                    *map(_line, declared.parameters),
                    sep="\n",
                )
            print()
    print("Every filter also takes", _line(ENABLED), sep="\n")
    print("Those that keep the image's shape also take", _line(CHANNELS), sep="\n")
    print("\nv is a sample, and u is its share of the way from black to white, at least 0.")


def _line(parameter: "Parameter") -> str:
    setting = f"{parameter.name}={parameter.text(parameter.default)}"
    return f"      {setting:<20} {parameter.help} ({parameter.expects})"


def _filter_fields(declared: "Filter", kind: str) -> dict[str, Any]:
    parameters = [_parameter_fields(parameter) for parameter in declared.parameters]
    return {
        "name": declared.name,
        "kind": kind,
        "summary": declared.summary,
        "parameters": parameters,
        "takes_channels": not declared.is_boundary,
    }


def _parameter_fields(parameter: "Parameter") -> dict[str, Any]:
    fields = {"name": parameter.name, "default": parameter.plain(parameter.default)}
    fields |= {"help": parameter.help, "expects": parameter.expects}
    limits = ("minimum", "maximum", "unit")
    return fields | {key: getattr(parameter, key) for key in limits if hasattr(parameter, key)}
