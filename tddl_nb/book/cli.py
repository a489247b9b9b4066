"""The ``tddl-nb`` command."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

import tddl_nb
lazy from tddl_nb import datasets
lazy from tddl_nb.book import bench
lazy from tddl_nb.book.build import build
lazy from tddl_nb.book.lab import open_lab, write_notebooks
lazy from tddl_nb.book.pages import book_root


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if argv[:1] == ["bench"]:
        return bench.main(argv[1:])
    args = _parser().parse_args(argv)
    try:
        return args.run(args)
    except (OSError, ValueError) as error:
        print(f"tddl-nb: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tddl-nb", description="Build and rerun the book.")
    parser.add_argument("--version", action="version", version=tddl_nb.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="execute every page afresh and write the site")
    build.add_argument(
        "--out", type=Path, default=Path("_build"), metavar="DIR", help="the site is DIR/html"
    )
    build.add_argument("--strict", action="store_true", help="fail if a data set is missing")
    build.add_argument("--full", action="store_true", help="run the long experiments too")
    build.add_argument("--only", nargs="+", default=(), metavar="PAGE", help="such as: lasso lars")
    build.set_defaults(run=_build)

    lab = commands.add_parser("lab", help="copy the chapters as notebooks and open JupyterLab")
    lab.add_argument("folder", nargs="?", type=Path, default=Path("notebooks"), metavar="DIR")
    lab.add_argument("--no-open", action="store_true", help="only write the notebooks")
    lab.set_defaults(run=_lab)

    fetch = commands.add_parser("fetch", help="download the data of the case studies")
    fetch.add_argument("names", nargs="*", metavar="NAME", help="data sets (default: all)")
    fetch.set_defaults(run=_fetch)

    commands.add_parser("bench", help="run the benchmarks")
    return parser


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise SystemExit(f"tddl-nb: {module} is missing. Install tddl-nb with its [{extra}] extra.")


def _build(args: argparse.Namespace) -> int:
    _require("jupyter_book", "book")
    built = build(book_root(), args.out, strict=args.strict, full=args.full, only=args.only)
    front_page = (args.out / "html" / "index.html").resolve()
    print(f"Open {front_page.as_uri()}" if built else "The build failed: see the messages above.")
    return 0 if built else 1


def _lab(args: argparse.Namespace) -> int:
    _require("jupyter_book", "lab")
    if not args.no_open:
        _require("jupyterlab", "lab")
    for path, written in write_notebooks(book_root(), args.folder).items():
        print(f"wrote {path}" if written else f"kept  {path} (delete it to get a fresh copy)")
    if not args.no_open:
        open_lab(args.folder)
    return 0


def _fetch(args: argparse.Namespace) -> int:
    if unknown := sorted(set(args.names) - set(datasets.DOWNLOADED)):
        raise ValueError(f"Unknown data {unknown}. Choose from: {', '.join(datasets.DOWNLOADED)}.")
    status = 0
    for name in args.names or datasets.DOWNLOADED:
        try:
            print(f"{name}: ready in {datasets.fetch(name)[0].parent}")
        except datasets.DataUnavailableError as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
    return status
