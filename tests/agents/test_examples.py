import itertools
import re
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import language_stubs
from helpers import ROOT, VALIDATION, VIEWS, games
from solitario_env import Game, Run, Table, evaluate, make_searcher, observe
from solitario_env.runs.metrics import read_metrics

EXAMPLES = ROOT / "agents" / "examples"
BRIEF = {
    "afterstates": "--seconds 0.1 --round 8 --width 8",
    "expert_iteration": "--seconds 0.1 --round 2 --width 8 --batches 1 --depth 0",
    "chat_model": "",
    "ppo": "--steps 256 --envs 16",
    "dqn": "--steps 512 --envs 64 --memory 8 --batch-size 16",
    "endgames": "--rounds 2 --ppo-steps 1",
    "jax_ppo": "--seconds 0.1 --envs 8 --width 8",
    "jax_search": "--simulations 2 --shuffles 1",
    "search": "--beam 2 --depth 3",
    "imitation": "--episodes 3 --epochs 1",
}
LEARNERS = "afterstates", "expert_iteration", "ppo", "dqn", "jax_ppo", "imitation"
pytestmark = pytest.mark.slow


def names_in(example):
    return runpy.run_path(str(EXAMPLES / f"{example}.py"))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
@pytest.mark.filterwarnings("error::UserWarning")
def test_it_runs_and_ends_with_a_rating(path, in_tmp, monkeypatch, capsys):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(in_tmp))
    monkeypatch.setitem(Run.__init__.__kwdefaults__, "eval_games", 2)
    if path.stem == "chat_model":
        language_stubs.install(monkeypatch)
    out = ["--out", "runs", "--seed", "3"] if path.stem in LEARNERS else []
    monkeypatch.setattr(sys, "argv", [path.name, *BRIEF[path.stem].split(), "--games", "4", *out])
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"% (of \d+ games won.*>|solved.*>\n.* in 1 of \d+ answers.*)$", printed)
    if out:
        assert str(evaluate("runs/seed-3", 4, VALIDATION, trust=True)) in printed
        assert read_metrics(in_tmp / "runs/seed-3").curve("validation_win_rate")[0]
    if out and path.stem not in ("dqn", "jax_ppo"):  # A finished run comes back as it was saved.
        sys.argv.append("--resume")
        runpy.run_path(str(path), run_name="__main__")
        assert capsys.readouterr().out.splitlines()[-1] == printed.splitlines()[-1]
    assert len(path.read_text().splitlines()) <= 200


def test_the_search_plays_a_game_alike_in_any_batch():
    names = names_in("search")
    searcher = names["Searcher"](names["Settings"](beam=3, depth=4), names["Progress"]())
    alone = [evaluate(searcher, 1, VALIDATION + deal).results for deal in range(4)]
    assert np.array_equal(evaluate(searcher, 4, VALIDATION).results, np.concatenate(alone))


@pytest.fixture(scope="module")
def with_suits_permuted():
    return names_in("imitation")["with_suits_permuted"]


@given(game=games(), order=st.permutations(range(4)), view=st.sampled_from(VIEWS))
def test_permuting_an_observations_suits_equals_permuting_the_cards(
    with_suits_permuted, game, order, view
):
    renaming = str.maketrans("CDHS", "".join("CDHS"[suit] for suit in order))

    def renamed(pile):
        return " ".join(str(card.turned_up()) for card in pile).translate(renaming)

    table = game.table
    homes = [renamed(table.foundations[order.index(suit)]) for suit in range(4)]
    other = Table(renamed(table.stock), renamed(table.waste), list(map(renamed, table.work)), homes)
    permuted = with_suits_permuted(observe(game, view)[None], np.array(order))[0]
    np.testing.assert_allclose(permuted, observe(Game(other, game.rules), view), atol=1e-6)


def test_the_gradient_of_the_afterstate_example_equals_torchs():
    indices, offsets = torch.tensor([3, 0, 3, 5, 1, 3]), torch.tensor([0, 3, 3, 6])
    table, slope = torch.randn(7, 5, requires_grad=True), torch.randn(4, 5)
    ours = names_in("afterstates")["SumOfRows"].apply(table, indices, offsets)
    theirs = torch.nn.functional.embedding_bag(indices, table, offsets, mode="sum")
    torch.testing.assert_close(*(torch.autograd.grad(x, table, slope) for x in (ours, theirs)))


@pytest.mark.parametrize("inputs", ["sparse", "plain"])
def test_the_afterstate_example_learns(inputs):
    """Its clock ticks once a round, so the run is the same on any machine."""
    names, ticks = names_in("afterstates"), itertools.count()
    names["train"].__globals__["time"] = SimpleNamespace(monotonic=lambda: next(ticks))
    network = names["train"](names["Settings"](20, inputs, round=64, batch_size=128, warm_up=0.7))
    assert evaluate(make_searcher(network.value), 200, VALIDATION).win_rate > 0.2
