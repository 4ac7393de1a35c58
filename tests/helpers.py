"""What several test files share."""

import contextlib
import functools
import io
import json
import random
import signal
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
from hypothesis import strategies as st

from solitario_env import Game, Rules, Table
from solitario_env.nnue.network import (
    _QUANTUM,
    VALUE_WEIGHTS,
    flattened,
    layers,
    quantised,
    read_value_network,
)
from solitario_env.view import layout

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
VECTORS = json.loads((DATA / "vectors.json").read_text())
WON_GAME, STUCK_GAME, WAY_OUT_GAME = VECTORS["games"]
VALIDATION = 20_000_000_000
VIEWS = ("recall", "table", "open")

rules = st.builds(Rules, st.sampled_from([2, 3, 4, 6, 10, 10]), st.sampled_from([1, 2, 3, 4, 4]))
deals = st.integers(0, 2**63 - 1)
seeds = st.integers(0, 2**32)


def make(rules=None, **kwargs):
    if rules:
        kwargs |= {"ranks": rules.ranks, "work_piles": rules.work_piles}
    return gymnasium.make("Solitario-v0", **kwargs)


def scripted(vector, moves=None):
    game = Game(vector["deal"])
    for move in vector["moves"].split()[:moves]:
        game.play(move)
    return game


def wander(game, steps, seed):
    """Play up to `steps` random moves of the bare rules."""
    chance = random.Random(seed)
    for _ in range(steps):
        if moves := game.legal_moves():
            game.play(chance.choice(moves))
    return game


@st.composite
def games(draw, rules=rules):
    chosen = draw(rules)
    steps = draw(seeds) % (12 * chosen.ranks)
    return wander(Game(draw(deals), chosen), steps, draw(seeds))


def pick(masks, rng):
    """A random allowed action for each mask."""
    return np.argmax((rng.random(np.shape(masks)) + 0.1) * masks, axis=-1)


def with_unseen_shuffled(game, view, seed):
    table = game.table
    covered = max(len(table.waste) - 1, 0) if view == "table" else 0
    waste = list(table.waste)
    unseen = waste[:covered] + list(table.stock)
    random.Random(seed).shuffle(unseen)
    waste[:covered] = unseen[:covered]
    return Game(Table(unseen[covered:], waste, table.work, table.foundations), game.rules)


def assert_same(ours, theirs, where="result"):
    """Equal in values, types and dtypes, however nested."""
    assert type(ours) is type(theirs), where
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), where
        for key in ours:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(ours, np.ndarray) and ours.dtype != object:
        assert ours.dtype == theirs.dtype, where
        assert np.array_equal(ours, theirs), where
    elif isinstance(ours, tuple | list | np.ndarray):
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{i}]")
    else:
        assert ours == theirs, where


@functools.cache
def shipped_weights(is_quantised=False):
    """The shipped value network as one array, with its first layer rounded as in play or not."""
    weights = flattened(read_value_network(VALUE_WEIGHTS)[0])
    if is_quantised:
        rows = quantised(weights)
        weights[: len(rows)] = rows * _QUANTUM
    return weights


def press(widget, *keys):
    events = [{"kind": "key", "key": key} for key in keys]
    widget._handle(widget, {"view": 0, "events": events}, [])


def reference(weights, features, bucket):
    """The value network's log-odds, in plain NumPy."""
    net = layers(weights.astype(np.float64))
    first = np.maximum(net["facts"][features].sum(axis=0) + net["first_bias"], 0)
    second = np.maximum(first @ net["second"][bucket] + net["second_bias"][bucket], 0)
    return second @ net["output"][bucket] + net["output_bias"][bucket]


def point_on(place, game=None):
    """A point of the table at which to click a pile; given the game, on its top card."""
    x, y = layout.top_spot((game or Game(0)).table, place)
    return x + 40, y + 60


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def python(code, **kwargs):
    """Run code in a new interpreter, and give what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **kwargs)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def heed_ctrl_c():
    """For a new process. Tests that run in the background would pass on that they ignore Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def script(name):
    return str(Path(sys.executable).with_name(name))


def command(*args, typed=""):
    """Run `solitario ...` or `solitario-train ...` in this process."""
    if args[0] == "solitario":
        from solitario_env.cli.main import main
    else:
        from solitario_agents.training.cli import main
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.multiple(sys, argv=[str(arg) for arg in args], stdin=io.StringIO(typed)),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    lines = [line for line in err.getvalue().splitlines() if not line.startswith("Compiling")]
    return subprocess.CompletedProcess(args, status, out.getvalue(), "\n".join(lines))


def succeeds(*args, **kwargs):
    done = command(*args, **kwargs)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*args):
    """The one line with which a command refuses."""
    done = command(*args)
    assert done.returncode == 2, done.stdout + done.stderr
    (line,) = done.stderr.splitlines()
    return line
