"""`shaftnet vibration`"""

from pathlib import Path

import numpy as np

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._analysis.vibration.response import USUAL_SPEED_COUNT, settings_of
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.units import split_quantity
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._network import model_of, refuse_driven, settable_fields
from shaftnet.core._reauthor import reauthored
from shaftnet.fmus._scenes.load import load
from shaftnet.reports._plots.time_series.sources import labelled_results
from shaftnet.reports._vibration.page import figure_text, write_page
from shaftnet.reports._vibration.shafts import ShaftLoad, barred_ranges

from .commands import Vibration
from .targets import check_writable
from .terminal import parse_number, print_table, warn_of_mistakes
from .variables import parse_settings, units_of

_MOST_SPEEDS, _MOST_SHOWN = 100_000, 12


def _speeds(text: str) -> Array:
    pieces = text.split(":")
    if len(pieces) not in (2, 3):
        raise ModelError(
            f"--rpm {short_repr(text)}: give LOW:HIGH or LOW:HIGH:COUNT, as in 600:6000"
        )
    low, high = (parse_number("--rpm", piece, "rpm") for piece in pieces[:2])
    if not 0 < low < high < np.inf:
        raise ModelError(f"--rpm {short_repr(text)}: give two speeds above 0, the lower first")
    count = parse_number("--rpm", pieces[2]) if pieces[2:] else USUAL_SPEED_COUNT
    counts = Number("", minimum=2, maximum=_MOST_SPEEDS, integer=True)
    return np.linspace(low, high, int(checked("--rpm's COUNT", count, counts)))


def _limits(given: list[str]) -> dict[str, object]:
    pairs = ([piece.strip() for piece in each.rpartition("=")] for each in given)
    return {
        name or "*": text if split_quantity(text) else parse_number("--limit", text)
        for name, _, text in pairs
    }


def _network(args: Vibration) -> ShaftNetwork:
    if not isinstance(network := load(args.model, None), ShaftNetwork):
        raise ModelError(f"{args.model}: is a scene or an FMU; give a network's file")
    warn_of_mistakes(args.model, network)
    if not args.settings:
        return network
    refuse_driven(network, (each.rpartition("=")[0].strip() for each in args.settings))
    return reauthored(network, parse_settings(args.settings, settable_fields(network)))


def _print_summary(shafts: list[ShaftLoad]) -> None:
    rows: list[list[object]] = [["link", "highest amplitude", "", "at rpm", "of its limit"]]
    for shaft in shafts[:_MOST_SHOWN]:
        share = "" if shaft.share is None else f"{100 * shaft.share:.0f} %"
        peak, rpm = (float(f"{each:.4g}") for each in (shaft.peak, shaft.peak_rpm))
        rows.append([shaft.link.name, peak, shaft.unit, rpm, share])
    print_table(rows)
    for low, high in barred_ranges(shafts):
        print(f"barred: {figure_text(low)} to {figure_text(high)} rpm")


def run(args: Vibration) -> None:
    network = _network(args)
    page = args.output or Path(f"{args.model.stem}-vibration.html")
    results = labelled_results(args.run, units_of(args.model)) if args.run else {}
    check_writable(page, [args.model, args.run])
    if page.suffix.lower() not in (".html", ".htm"):
        raise ModelError(f"{page}: end the page's name in .html")
    settings = settings_of(
        model_of(network).vibration,
        _speeds(args.rpm) if args.rpm else None,
        reference=args.reference,
        modal_damping=args.modal_damping and parse_number("--modal-damping", args.modal_damping),
        loss_factor=args.loss_factor and parse_number("--loss-factor", args.loss_factor),
        locked=args.locked,
        neglect=args.neglect,
        limits=_limits(args.limits or []),
    )
    result = next(iter(results.values()), None)
    _print_summary(write_page(network, page, settings, None, result, args.settings or ()))
    print(f"wrote {page}")
