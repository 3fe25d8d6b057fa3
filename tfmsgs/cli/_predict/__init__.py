"""`tfmsgs predict`."""

import click

from tfmsgs.cli import _options
from tfmsgs.cli._output import terminal

_PEM = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("address")
@click.argument("model")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=_options.LOCATION)
@click.option("-o", "--output", default="-", type=_options.LOCATION, help="A .json or .npz file.")
@click.option("--model-version", type=int, metavar="N", help="By default, the latest.")
@click.option("--label", help="A version's label, in place of its number.")
@click.option("--signature", default="serving_default", show_default=True, metavar="NAME")
@click.option("--only", multiple=True, metavar="NAME", help="Fetch only this output; repeatable.")
@click.option("--timeout", default=30.0, show_default=True, metavar="SECONDS")
@click.option(
    "--header", "headers", multiple=True, metavar="KEY=VALUE", help="Call metadata; repeatable."
)
@click.option("--tls", is_flag=True, help="Use TLS. Each of the next four implies it.")
@click.option("--ca", type=_PEM, help="The authorities to trust, in place of the public ones.")
@click.option("--certificate", type=_PEM, help="The client's certificate chain.")
@click.option("--key", type=_PEM, help="The private key of --certificate.")
@click.option("--server-name", metavar="NAME", help="The name in the server's certificate.")
def predict(
    address: str,
    model: str,
    inputs: tuple[str, ...],
    output: str,
    model_version: int | None,
    label: str | None,
    signature: str,
    only: tuple[str, ...],
    timeout: float,
    headers: tuple[str, ...],
    tls: bool,
    **tls_files: str | None,
) -> None:
    """Call a model on TensorFlow Serving, and write its outputs.

    ADDRESS is HOST:PORT for gRPC, or http[s]://HOST:PORT[/PREFIX] for REST. An INPUT is NAME=JSON,
    NAME=@FILE with one value (JSON or .npy), or a file of values by name (JSON or .npz; - for
    standard input). JSON is cast to the signature's dtypes, and {"b64": "..."} stands for bytes.

    \b
    Examples:
      tfmsgs predict localhost:8500 half_plus_two 'x=[1, 2, 5]'
      tfmsgs predict localhost:8500 resnet images=@cats.npy -o scores.npz
      tfmsgs predict http://localhost:8501 ranker request.json --label canary
    """
    from tfmsgs.cli._inputs import formats
    from tfmsgs.cli._output.targets import refuse_overwriting
    from tfmsgs.cli._predict.values import files_of, read_inputs, to_json
    from tfmsgs.io._weights import write_npz
    from tfmsgs.serving import BlockingClient, Tls

    format = "json" if output == "-" else formats.of_name(output)
    if format not in ("json", "npz"):
        raise click.BadParameter("the name must end in .json or .npz", param_hint="--output")
    if not 0 <= (model_version or 0) < 2**63:
        raise click.BadParameter("no model has this version", param_hint="--model-version")
    if model_version is not None and label is not None:
        raise click.UsageError("give --model-version or --label, not both")
    if not all("=" in header for header in headers):
        raise click.BadParameter("a header is KEY=VALUE", param_hint="--header")
    refuse_overwriting([output], [*files_of(inputs), *filter(None, tls_files.values())])
    values = read_inputs(inputs)
    try:
        client = BlockingClient(
            address,
            timeout=timeout,
            tls=Tls(**tls_files) if tls or any(tls_files.values()) else False,
            metadata=dict(header.partition("=")[::2] for header in headers),
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    with client, terminal.output(output, is_text=format == "json") as file:
        results = client.predict(
            model, values, version=model_version, label=label, signature=signature, outputs=only
        )
        outputs = sorted(results.items())
        if format == "npz":
            write_npz(outputs, file, name=output)
        else:
            file.write(to_json(outputs).encode() + b"\n")
