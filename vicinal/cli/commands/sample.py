"""`vicinal sample`: draw samples of a model."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from vicinal.cli import options, output, sampling
from vicinal.errors import Error, InputError

if TYPE_CHECKING:
    from vicinal.models.comparison import Comparison
    from vicinal.orchestrator.sampling.result import Samples

Algorithm = Annotated[
    str,
    Option(
        help="auto, elimination, luby-glauber, local-metropolis, glauber, chromatic, hogwild, or "
        "your own chain as file.py:step."
    ),
]
Chains = Annotated[int, Option(help="Independent chains, each of which gives one sample.")]
Rounds = Annotated[int | None, Option(help="Exactly so many, unchecked. [default: until mixed]")]
Tolerance = Annotated[float, Option(help="The distance from the law that a proof must reach.")]
Init = Annotated[
    str | None,
    Option(help="The start: one value for all, values such as 0,1,0, or a .npy file of states."),
]
OnMissing = Annotated[
    str, Option(help="Without a neighbour's message: keep the value, or use a stale one (biased).")
]
Draws = Annotated[int, Option(help="Samples from each chain.")]
Thin = Annotated[int | None, Option(help="Rounds between draws. [default: as many as mixing took]")]
Check = Annotated[bool, Option("--check", help="Compare with the exact law of a narrow model.")]


def command(
    source: sampling.Source,
    spec: sampling.Spec = None,
    evidence: sampling.Evidence = None,
    radius: options.Radius = None,
    radio: options.Radio = None,
    columns: options.Columns = None,
    format: options.Format = None,
    algorithm: Algorithm = "auto",
    chains: Chains = 1000,
    rounds: Rounds = None,
    max_rounds: sampling.MaxRounds = None,
    tolerance: Tolerance = 1e-3,
    init: Init = None,
    activation: sampling.Activation = None,
    on_missing: OnMissing = "keep",
    draws: Draws = 1,
    thin: Thin = None,
    check: Check = False,
    seed: options.Seed = None,
    mode: options.SamplerMode = None,
    workers: options.Workers = None,
    links: options.Links = None,
    faults: options.Faults = None,
    round_timeout: options.RoundTimeout = None,
    on_failure: options.OnFailure = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Sample a colouring, a spin system, a UAI model or the solutions of a formula."""
    from vicinal.faults import radio_switch
    from vicinal.models.gibbs import exact
    from vicinal.models.loading import load_model
    from vicinal.orchestrator.sampling.sample import sample
    from vicinal.orchestrator.sampling.storage import describe

    model = load_model(
        source, spec, evidence=evidence, radius=radius, radio=radio, columns=columns, format=format
    )
    truth = exact(model) if check else None  # first, so that a wide model is refused at once
    network = options.given(
        seed=seed,
        mode=mode,
        workers=workers,
        links=links,
        faults=faults,
        radio=radio_switch(radio),
        round_timeout=round_timeout,
        on_failure=on_failure,
        cluster=cluster,
    )
    with output.progress("round", rounds if draws == 1 else None) as progress:
        result, unsaved = output.even_if_unsaved(
            sample,
            model,
            algorithm,
            chains=chains,
            rounds=rounds,
            max_rounds=max_rounds,
            tolerance=tolerance,
            init=None if init is None else _read_init(init),
            activation=activation,
            on_missing=on_missing,
            draws=draws,
            thin=thin,
            out=out,
            progress=progress,
            **network,
        )
    comparison = result.check(truth) if truth else None
    facts = describe(result) | {"feasible": _count_feasible(result), "out": result.folder}
    if json:
        facts["marginals"] = sampling.printable_marginals(model, result.marginals)
        facts["check"] = comparison and asdict(comparison) | {"passed": comparison.passed}
        output.print_json(facts)
    else:
        output.print_summary(_rows(result, facts, comparison))
    if unsaved:
        raise unsaved
    if comparison and not comparison.passed:
        raise Error("the samples do not follow the model's exact law")


def _read_init(text: str) -> Any:
    import numpy as np

    try:
        if text.lower().endswith(".npy"):
            return np.load(text)
        return [int(part) for part in text.split(",")] if "," in text else int(text)
    except (OSError, EOFError, ValueError) as error:
        wanted = "a value, values such as 0,1,0, or a .npy file"
        raise InputError(f"--init {text}: expected {wanted} ({error})") from None


def _count_feasible(result: "Samples") -> int:
    return sum(int(result.model.feasible(draw).sum()) for draw in result.draws.swapaxes(0, 1))


def _rows(
    result: "Samples", facts: dict[str, Any], comparison: "Comparison | None"
) -> dict[str, str]:
    settings, coins = result.settings, facts["coins"]
    total = settings.chains * settings.draws
    network = {
        "placement": "no network ran",
        "time": f"{result.stats['run_s']:.2f} s",
    }
    if settings.networked:
        network = output.network_rows(result.stats)
    verb = "is" if facts["feasible"] == 1 else "are"
    lazy = f" with activation {settings.activation:g}" if settings.activation else ""
    later = f", then {settings.draws - 1:,} more draws {result.thin:,} apart"
    rows = sampling.model_rows(result.model) | {
        "algorithm": f"{result.algorithm}{lazy}, {output.counted(settings.chains, 'chain')}",
        "placement": network.pop("placement"),
        "faults": "\n".join(facts["network"]["faults"]),
        "seed": str(result.seed),
        "rounds": f"{result.rounds:,}{later if settings.draws > 1 and result.thin else ''}",
        "verdict": f"{result.verdict}: {result.reason}",
        "samples": f"{total:,}, of which {facts['feasible']:,} {verb} feasible",
        "first": _first_sample(result),
        "check": _check_text(comparison) if comparison else "",
        "coin flips": f"{coins['flips']:,}, {coins['passes']:,} passed"
        if coins["flips"]
        else "none",
        **network,
        "files": f"{result.folder}: samples.npy, marginals.csv, marginals.MAR, run.json"
        if result.folder
        else "none; give --out FOLDER to keep the samples",
    }
    return {name: text for name, text in rows.items() if text}


def _first_sample(result: "Samples", shown: int = 24) -> str:
    values = result.draws[0, 0]
    return " ".join(map(str, values[:shown])) + (" ..." if len(values) > shown else "")


def _check_text(comparison: "Comparison") -> str:
    joint = ""
    if comparison.distance is not None:
        joint = (
            f"distance {comparison.distance:.4f}, where sampling noise alone gives "
            f"{comparison.noise:.4f}; "
        )
    return (
        f"{'agrees with' if comparison.passed else 'DIFFERS from'} the exact law "
        f"(p = {comparison.p_value:.2g})\n{joint}marginals within {comparison.marginal_error:.4f}"
    )
