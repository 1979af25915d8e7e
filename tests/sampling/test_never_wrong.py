"""Models that fool tests of single vertices. Each must be sampled right, or be refused."""

import itertools

import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, brute_force, follows, random_factors

import vicinal
from vicinal import NotMixed, models


def unwound(q):
    """Whether the values wind round a ring a net zero times."""
    return lambda x: ((np.roll(x, -1, 1) - x + q // 2) % q - q // 2).sum(1) == 0


def planted(q, n, rarity, gain):
    """The state (0, 1, ..., n - 1) has values that are rare alone, and strong together."""
    tables = {edge: np.ones((q, q)) for edge in itertools.combinations(range(n), 2)}
    for edge, table in tables.items():
        table[edge] = gain
    weights = {v: np.where(np.arange(q) == v, rarity, 1.0) for v in range(n)}
    return models.MRF(f"complete:{n}", weights, tables)


ANGLES = 2 * np.pi * np.arange(31) / 31
CLOCK = models.MRF("ring:12", np.ones(31), np.exp(12 * np.cos(ANGLES[:, None] - ANGLES)))
# A model, an event, and its probability.
CASES = {
    "winding colours": (models.potts("ring:10", 3, -20), unwound(3), 756 / 1026),
    "winding clock": (CLOCK, unwound(31), 1),
    "planted pair": (planted(32, 2, 1e-10, 1e30), lambda x: x[:, 0] == 0, 1),
    "planted five": (planted(20, 5, 1e-9, 10**5.4), lambda x: x[:, 0] == 0, 0.99753),
}


@pytest.mark.parametrize(("model", "event", "chance"), CASES.values(), ids=CASES)
def test_defaults_are_right_where_a_long_run_is_wrong(model, event, chance):
    samples = vicinal.sample(model, chains=20_000, seed=1).samples
    assert event(samples).mean() == pytest.approx(chance, abs=0.01)
    stuck = vicinal.sample(model, "chromatic", rounds=60, seed=1, workers=0).samples
    assert abs(event(stuck).mean() - chance) > 0.04


@pytest.mark.parametrize(
    "algorithm",
    ["luby-glauber", *(pytest.param(name, marks=pytest.mark.slow) for name in EXACT_CHAINS[1:])],
)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("clock" in name)) for name in CASES]
)
def test_each_chain_is_refused(name, algorithm):
    with pytest.raises(NotMixed, match="twins had not met"):
        vicinal.sample(CASES[name][0], algorithm, seed=1, workers=0)


@pytest.mark.slow
def test_a_wide_model_past_its_first_order_point_is_refused():
    names = np.random.default_rng(0).permuted(np.tile(np.arange(16), (60, 1)), axis=1)
    edges = itertools.combinations(range(60), 2)
    tables = {(u, v): np.exp(0.105 * (names[u][:, None] == names[v])) for u, v in edges}
    with pytest.raises(NotMixed, match="twins had not met"):
        vicinal.sample(models.MRF("complete:60", pairwise=tables), seed=1)


def nasty(rng):
    """`harm` runs from models that mix at once, through slow ones, to those that never do."""
    sizes, factors = random_factors(rng, most=5, strength=0.05)
    kind, harm, mode = rng.integers(3), rng.random() ** 3, [rng.integers(q) for q in sizes.values()]
    for scope, table in factors:
        if kind == 0:  # entries near zero
            table *= np.where(rng.random(table.shape) < harm / 2, 10.0 ** -rng.integers(3, 30), 1)
        elif kind == 1:  # a planted mode, behind values that are rare alone
            table[tuple(mode[v] for v in scope)] *= 1e5 ** (harm * len(scope))
        elif len(scope) > 1 and rng.random() < harm:  # sectors that no single move connects
            table *= np.indices(table.shape).sum(axis=0) % 2 == sum(mode[v] for v in scope) % 2
    for v, q in sizes.items() if kind == 1 else ():
        factors.append(([v], np.where(np.arange(q) == mode[v], 1e-8**harm, 1)))
    return sizes, factors


MORE_SEEDS = [pytest.param(range(i, i + 20), marks=pytest.mark.slow) for i in (8, 28, 48)]


@pytest.mark.parametrize("seeds", [range(8), *MORE_SEEDS], ids=str)
def test_small_nasty_models_are_right_or_refused(seeds):
    network = {"max_rounds": 200, "workers": 0, "links": "trunk"}
    passed = refused = wrong_if_unchecked = 0
    for seed in seeds:
        sizes, factors = nasty(np.random.default_rng(seed))
        model, joint = models.FactorGraph(sizes, factors), brute_force(sizes, factors).ravel()
        law, options = joint / joint.sum(), {"chains": 3000, "seed": seed}
        assert follows(vicinal.sample(model, "elimination", **options).samples, model, law)
        for algorithm in EXACT_CHAINS:
            try:
                result = vicinal.sample(model, algorithm, **network, **options)
            except NotMixed as refusal:
                refused += 1
                wrong_if_unchecked += not follows(refusal.samples, model, law)
            else:
                passed += 1
                assert follows(result.samples, model, law), (seed, algorithm)
    assert min(passed, refused, wrong_if_unchecked) >= len(seeds) / 2


@pytest.mark.slow
def test_a_sparse_formula_is_sampled_over_the_network(tmp_path):
    rng = np.random.default_rng(1)
    clauses = [
        (rng.choice(2000, 3, replace=False) + 1) * rng.choice([-1, 1], 3) for _ in range(1000)
    ]
    lines = ["p cnf 2000 1000", *(" ".join(map(str, [*clause, 0])) for clause in clauses)]
    (tmp_path / "f.cnf").write_text("\n".join(lines))
    result = vicinal.sample(models.read_cnf(tmp_path / "f.cnf"), seed=1)
    assert (result.algorithm, result.verdict) == ("chromatic", "checked")
    true = np.array([(result.samples[:, abs(clause) - 1] == (clause > 0)) for clause in clauses])
    assert true.any(axis=2).all()
    # A clause that shares no variable is true in each of its seven ways equally often.
    uses = np.bincount(np.abs(clauses).ravel())
    alone = true[(uses[np.abs(clauses)] == 1).all(axis=1)]
    assert alone.mean() == pytest.approx(4 / 7, abs=0.015)
