"""`elmx export`: from a saved model to an ONNX file."""

import argparse
from typing import Any

import elmx
from elmx.cli._messages import UserError, print_table, printable


def add_parser(subparsers: Any) -> None:
    summary = "write a model as an ONNX graph"
    parser = subparsers.add_parser("export", help=summary, description="Write a model as ONNX.")
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the file to write")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._output import replacing

    with replacing(args.output, [args.model]) as draft:
        model = elmx.load(args.model)
        try:
            exported = elmx.to_onnx(model)
        except ModuleNotFoundError:
            raise UserError(
                'this command needs onnx; in a clone of elmx, run: pip install ".[onnx]"'
            ) from None
        except TypeError as error:
            raise UserError(str(error)) from None
        with open(draft, "wb") as file:
            file.write(exported.SerializeToString())
    print_table([["input", "takes"], *([i.name, i.doc_string] for i in exported.graph.input)])
    print(f"Outputs: {', '.join(output.name for output in exported.graph.output)}")
    print(f"Saved to {printable(args.output)}")
