"""Writes programs at random, in the styles in which people keep state and draw numbers.

A style is source for the top of a module, and an expression that folds `x` into its state. Every
program hashes all that it sees into its messages, so any leak between vertices changes the result.
"""

# ruff: noqa: E501 - a style reads best on one line
import json
import random
import subprocess
import sys

STYLES = {
    "global": ("N = 0\ndef f(x):\n    global N\n    N += x\n    return N", "f(x)"),
    "new global": ("def f(x):\n    global M\n    M = globals().get('M', 0) + x\n    return M", "f(x)"),
    "list": ("L = []", "(L.append(x), sum(L))[1]"),
    "queue": ("Q = queue.Queue()\nQ.put(0)", "(Q.put(x), Q.get())[1]"),
    "nested": ("D = {'a': [collections.Counter()]}", "(D['a'][0].update([x % 3]), D['a'][0][0])[1]"),
    "alias": ("A = []\nB = {'a': A}", "(A.append(x), len(B['a']))[1]"),
    "array": ("W = np.zeros(3, int)", "int(np.add(W, x, out=W)[0])"),
    "counter": ("C = iter(range(10**6))", "next(C)"),
    "bound method": ("S = set()\nadd = S.add", "(add(x), len(S))[1]"),
    "closure": (
        "def make():\n    n = 0\n    def up(x):\n        nonlocal n\n        n += x\n"
        "    return up, lambda: n\nup, get = make()",
        "(up(x), get())[1]",
    ),
    "partial": ("f = functools.partial(lambda a, x: a.append(x) or sum(a), [])", "f(x)"),
    "default": ("def f(x, seen=[], *, n={}):\n    seen.append(n.setdefault(0, x))\n    return sum(seen)", "f(x)"),
    "class attribute": (
        "class K:\n    n, all = 0, []\n    def f(self, x):\n        type(self).n += x\n"
        "        self.all.append(x)\n        return K.n + len(K.all)",
        "K().f(x)",
    ),
    "object": (
        "@dataclasses.dataclass\nclass O:\n    n: int = 0\n    def f(self, x):\n"
        "        self.n += x\n        return self.n\no = O()",
        "pickle.loads(pickle.dumps(o)).n + o.f(x)",
    ),
    "function attribute": ("def f(x):\n    f.n += x\n    return f.n\nf.n = 0", "f(x)"),
    "cache": ("@functools.cache\ndef box():\n    return []\nbox().append(1)", "(box().append(x), sum(box()))[1]"),
    "other module": ("import helper", "(helper.SEEN.append(x), helper.total())[1]"),
    "late import": ("def f(x):\n    import late\n    late.N += x\n    return late.N", "f(x)"),
    "generator": ("G = np.random.default_rng(1)\nR = random.Random(2)", "int(G.integers(99)) + R.randrange(99)"),
    "random": ("", "random.randrange(99) + int(99 * random.gauss())"),
    "from random": ("from random import random as u, gauss, choice", "int(99 * u() + 9 * gauss()) + choice([1, 2])"),
    "numpy random": ("from numpy.random import rand", "int(99 * rand() + 99 * np.random.normal())"),
    "reseeding": ("", "(random.seed(x), np.random.seed(x), 0)[2]"),
    "context variable": ("V = contextvars.ContextVar('v', default=0)", "(V.set(V.get() + x), V.get())[1]"),
    "view": ("Z = np.zeros(4, int)\nY = Z[:2]", "(np.add(Y, x, out=Y), int(Z[0]))[1]"),
    "descriptor": (
        "class Sum:\n    n = 0\n    def __get__(self, *_):\n        self.n += 1\n        return self.n\n"
        "class H:\n    total = Sum()\n    @functools.cached_property\n    def one(self):\n        return 1",
        "H().total + H().one",
    ),
    "subclass": (
        "class Base: pass\nclass Sub(Base):\n    seen = []",
        "(Base.__subclasses__()[0].seen.append(x), sum(Base.__subclasses__()[0].seen))[1]",
    ),
    "delegating object": (
        "class Config:\n    def __init__(self):\n        self.values = {'seen': []}\n"
        "    def __getattr__(self, name):\n        return self.values[name] if name in self.values else object.__getattribute__(self, name)\nCONFIG = Config()",
        "(CONFIG.seen.append(x), sum(CONFIG.seen))[1]",
    ),
    "params": ("", "(table['seen'].append(x), sum(table['seen']))[1]"),
    "reading": ("", "(node.reading.append(x), sum(node.reading))[1]"),
}  # fmt: skip

ROUNDS = {
    "plain": "inbox = await node.exchange(x)",
    "yielding": "await trio.sleep(0)\nx = mix(x, await step(node, x, table))\ninbox = await node.exchange(x)",
    "child tasks": (
        "seen = []\nasync def child(k):\n    for _ in range(k):\n        await trio.sleep(0)\n"
        "        seen.append(await step(node, k, table))\nasync with trio.open_nursery() as nursery:\n"
        "    for k in range(1 + node.index % 3, 5):\n        nursery.start_soon(child, k)\n"
        "    inbox = await node.exchange(x)\n    x = mix(x, *seen)"
    ),
    "busy child": (
        "seen = []\nasync def child():\n    while True:\n        seen.append(1)\n        await trio.sleep(0)\n"
        "async with trio.open_nursery() as nursery:\n    nursery.start_soon(child)\n"
        "    inbox = await node.exchange(x)\n    nursery.cancel_scope.cancel()\nx = mix(x, len(seen))"
    ),
}  # fmt: skip

FORMS = {
    "function": "program = body",
    "object": (
        "class Program:\n    total = 0\n    async def __call__(self, node, table):\n"
        "        self.total += node.index\n        return await body(node, table), self.total\n"
        "program = Program()"
    ),
    "method": (
        "class Program:\n    def __init__(self):\n        self.ids = []\n"
        "    async def run(self, node, table):\n        self.ids.append(node.id)\n"
        "        return await body(node, table), self.ids\nprogram = Program().run"
    ),
    "partial": (
        "async def outer(ids, node, table):\n    ids.append(node.id)\n"
        "    return await body(node, table), ids\nprogram = functools.partial(outer, [])"
    ),
}

_IMPORTS = """\
import collections, contextvars, dataclasses, functools, pickle, queue, random
import numpy as np, trio
"""

_LAUNCH = """
if __name__ == "__main__":
    import json, sys, vicinal
    {take}
    one = []
    readings = {{v: dict.fromkeys(range(9), one) for v in range(5)}}
    run = vicinal.run("ring:5", program, params={{"table": {{"seen": []}}}}, readings=readings,
                      seed={seed}, faults={faults!r}, **json.loads(sys.argv[1]))
    print(run.results)
"""


def write_program(folder, seed, styles):
    """Gives the script to run. Each style has a module of its own, but the first."""
    rng = random.Random(seed)
    (folder / "helper.py").write_text("SEEN = []\ndef total():\n    return sum(SEEN)")
    (folder / "late.py").write_text("N = 0")
    modules = []
    for name in styles:
        top, expression = STYLES[name]
        modules.append(f"{_IMPORTS}{top}\ndef fold(node, x, table):\n    return {expression}\n")
    for number, source in enumerate(modules[1:]):
        (folder / f"style{number}.py").write_text(source)
    others = [f"style{number}" for number in range(len(styles) - 1)]
    folds = ", ".join(
        f"{module}fold(node, x, table)" for module in ["", *(o + "." for o in others)]
    )
    one_round = list(ROUNDS.values())[seed % len(ROUNDS)].replace("\n", "\n        ")
    source = f"""{modules[0]}
import {", ".join(["zlib", *others])}
def mix(*values):
    return zlib.crc32(repr(values).encode()) % 1000
async def step(node, x, table):
    return mix({folds})
async def body(node, table):
    x = node.index
    while node.round < 6:
        x = mix(x, await step(node, x, table))
        {one_round}
        x = mix(x, dict(inbox))
    return x
{rng.choice(list(FORMS.values()))}
"""
    faults = ["drop:p=0.2", f"crash:nodes={rng.randrange(5)},at={rng.randrange(3)},restart=3"]
    imported = rng.random() < 0.5
    (folder / "proto.py").write_text(source)
    launch = _LAUNCH.format(take="from proto import program" * imported, seed=seed, faults=faults)
    (folder / "main.py").write_text(source * (not imported) + launch)
    return folder / "main.py"


def result(script, **options):
    command = [sys.executable, script, json.dumps(options)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
