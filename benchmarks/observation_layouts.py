"""Candidate observation layouts, and the same MaskablePPO run on each.

python benchmarks/observation_layouts.py STEPS SEED LAYOUT...
"""

import sys
import time

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from solitario_env.engine.bits import count, highest, lowest
from solitario_env.engine.compiling import called, inlined, kernel
from solitario_env.engine.episode import *
from solitario_env.engine.rules import *
from solitario_env.engine.stuck import new_scratch

SIZES = dict(
    cards=124,
    sizes=4,
    rank=70,
    slot=7 * 10,
    pile=4 * 6,
    bottom=40,
    byrank=50,
    tops=20,
    seq=48,
    legal=22,
    pressure=24,
    suits=28,
    lists=124,
    blocked=24,
    plan=20,
    wrank=20,
    needs=12,
)
AT = dict(zip(SIZES, np.cumsum([0, *SIZES.values()]).tolist()))
(
    CARDS_,
    SIZES_,
    RANK,
    SLOT,
    PILE,
    BOTTOM,
    BYRANK,
    TOPS,
    SEQ,
    LEGAL,
    PRESSURE,
    SUITS,
    LISTS,
    BLOCKED,
    PLAN,
    WRANK,
    NEEDS,
) = AT.values()
TOTAL = sum(SIZES.values())
LAYOUTS = {
    "cards": "cards sizes",
    "plain": "cards sizes rank suits legal",
    "core": "cards sizes rank slot pile byrank",
    "core+legal": "cards sizes rank slot pile byrank legal",
    "core+waste": "cards sizes rank slot pile byrank legal seq pressure",
    "core+ranks": "cards sizes rank slot pile byrank legal bottom tops",
    "all": "cards sizes rank slot pile byrank legal bottom tops seq pressure",
    "L1": "lists sizes rank slot pile byrank legal bottom tops blocked pressure plan",
    "L2": "lists sizes wrank slot pile byrank legal tops blocked needs plan",
    "L3": "lists sizes wrank slot pile byrank legal tops blocked needs",
    "L4": "lists sizes slot pile byrank legal tops plan",
    "all-cards": "sizes rank slot pile byrank legal bottom tops seq pressure",
}


@inlined
def nibbles(x):
    x = x - (x >> 1 & 0x5555555555)
    return (x & 0x3333333333) + (x >> 2 & 0x3333333333)


@inlined
def runs(cards):
    n = nibbles(cards)
    total = 0
    for r in range(10):
        total += max(0, (n >> 4 * r & 15) - (n >> 4 * r + 4 & 15))
    return total


@called
def reach(cards, depth):
    near, far = 99, -1
    while cards:
        d = depth[lowest(cards)]
        cards &= cards - 1
        near, far = min(near, d), max(far, d)
    return near, far


@called
def write(e, o, depth, order):
    p, deal = load(e.position), e.deal
    o[:] = 0
    stock = 0
    for s in range(p.drawn, deal.spots):
        stock |= 1 << deal.talon[s]
        o[deal.talon[s]] = 1
    n = count(p.waste)
    w, waste, blocked, d = p.waste, 0, 0, n
    while w:
        c = np.int64(deal.talon[lowest(w)])
        w &= w - 1
        d -= 1
        depth[c], order[d] = d, c
        o[40 + c] = 1 - d / 40
        b = (higher_in_suit(waste) >> c) & 1
        blocked |= b << c
        waste |= 1 << c
        if d < 24:
            o[SEQ + d] = (c // 4 + 1) / 10
            o[SEQ + 24 + d] = b
        held = higher_in_suit(waste) & ~waste
        if d < 8:
            o[PRESSURE + d] = min(runs(held & ~stock), 8) / 8
        o[PRESSURE + 8] = max(o[PRESSURE + 8], min(runs(held & ~stock), 8) / 8)
        o[PRESSURE + 9] = max(o[PRESSURE + 9], min(runs(held), 8) / 8)
        o[PRESSURE + 10] = max(o[PRESSURE + 10], count(held) / 36)
        o[PRESSURE + 11] = max(o[PRESSURE + 11], count(held & ~stock) / 24)
    work = work_cards(p.work)
    for s in range(4):
        o[120 + s] = count(p.home & (CLUBS << s)) / 10
        nxt = wanted(p.home) & (CLUBS << s)
        o[PRESSURE + 12 + s] = 1 / (1 + depth[lowest(nxt)] / 3) if nxt & waste else 0
        o[PRESSURE + 16 + s] = nxt & stock != 0
        o[PRESSURE + 20 + s] = nxt & work != 0
    o[SIZES_], o[SIZES_ + 1], o[SIZES_ + 2] = count(stock) / 36, n / 24, count(p.home) / 40
    o[SIZES_ + 3] = count(blocked) / 12
    for i in range(7):
        if i < 4:
            pile = pile_at(p.work, i)
            card = top(pile)
            x = pile
            while x:
                o[80 + lowest(x)] = (i + 1) / 4
                x &= x - 1
            k = PILE + 6 * i
            o[k] = pile == 0
            if pile:
                bottom = 1 << highest(pile)
                o[k + 1] = count(pile) / 6
                o[k + 2] = (highest(pile) // 4 + 1) / 10
                o[BOTTOM + 10 * i + highest(pile) // 4] = 1
                o[TOPS + lowest(pile) // 4] += 0.5
                o[TOPS + 10 + highest(pile) // 4] += 0.5
                waits, x = 0, pile
                while x:
                    waits |= lower_in_suit(top(x))
                    x &= x - 1
                o[k + 3] = count(waits & stock) / 12
                o[k + 4] = min(reach(waits & waste, depth)[1] + 1, 16) / 16
                o[k + 5] = count(parents(bottom) & stock) / 3
        else:
            card = 1 << order[i - 4] if i - 4 < n else 0
        if card:
            c = lowest(card)
            o[RANK + 10 * i + c // 4] = 1
            o[SUITS + 4 * i + c % 4] = 1
            k = SLOT + 10 * i
            low = lower_in_suit(card)
            o[k] = (c // 4 + 1) / 10
            o[k + 1] = count(low & ~p.home) / 9
            o[k + 2] = count(low & waste) / 4
            o[k + 3] = count(low & stock) / 6
            o[k + 4] = min(reach(low & waste, depth)[1] + 1, 16) / 16
            o[k + 5] = count(parents(card) & stock) / 3
            o[k + 6] = count(children(card) & stock) / 3
            o[k + 7] = (
                1 / (1 + reach(children(card) & waste, depth)[0] / 3)
                if children(card) & waste
                else 0
            )
            o[k + 8] = count(children(card) & blocked) / 2
            o[k + 9] = low & waste != 0
    for r in range(10):
        o[BYRANK + r] = count(stock >> 4 * r & 15) / 4
        o[BYRANK + 10 + r] = count(work >> 4 * r & 15) / 4
        o[BYRANK + 20 + r] = count(waste >> 4 * r & 15) / 4
        o[BYRANK + 30 + r] = count(blocked >> 4 * r & 15) / 4
        x = waste & 15 << 4 * r
        o[BYRANK + 40 + r] = 1 / (1 + reach(x, depth)[0] / 3) if x else 0
    for d in range(n):
        o[LISTS + d] = (order[d] + 1) / 40
    for c in range(40):
        o[LISTS + 40 + c] = o[c]
    for j in range(4):
        o[LISTS + 120 + j] = o[120 + j]
    for j in range(24):
        o[BLOCKED + j] = o[SEQ + 24 + j]
    for j in range(20):
        o[WRANK + j] = o[RANK + 40 + j]
    for j in range(12):
        o[NEEDS + j] = o[PRESSURE + 12 + j]
    takes = 0
    for i in range(4):
        takes |= children(top(pile_at(p.work, i)))
    for i in range(4):
        pile = pile_at(p.work, i)
        x, d = pile, 0
        while x:
            o[LISTS + 80 + 10 * i + d] = (lowest(x) + 1) / 40
            x &= x - 1
            d += 1
        if pile:
            ready = pile & wanted(p.home)
            o[PLAN + 5 * i] = 1 / (1 + count(pile & (top(ready) - 1))) if ready else 0
            o[PLAN + 5 * i + 1] = (takes >> highest(pile)) & 1
            o[PLAN + 5 * i + 2] = count(children(top(pile)) & ~p.home) / 3
            o[PLAN + 5 * i + 3] = count(pile) == 1
            o[PLAN + 5 * i + 4] = highest(pile) >= 36
    legal = legal_actions(deal, p)
    for a in range(22):
        o[LEGAL + a] = legal >> a & 1


@kernel
def step(
    es, settings, actions, seen, scratch, pool, packed, obs, masks, rewards, done, won, depth, order
):
    for i in range(len(es)):
        e = es[i]
        if e.allowed:
            before = score(e)
            advance(e, actions[i], False, seen[i], scratch)
            rewards[i] = (score(e) - before) / 10
            done[i], won[i] = e.allowed == 0 or e.moves >= 1000, is_won(e)
        if not e.allowed or done[i]:
            draw_deal(e, settings[0], pool, packed)
            begin(e, False, seen[i], scratch)
        write(e, obs[i], depth, order)
        for a in range(22):
            masks[i, a] = e.allowed >> a & 1


class Env(VecEnv):
    def __init__(self, groups, seed, n=512):
        self.columns = np.concatenate([AT[g] + np.arange(SIZES[g]) for g in groups.split()])
        super().__init__(n, spaces.Box(0, 1, (len(self.columns),)), spaces.Discrete(22))
        self.es, self.settings = np.zeros(n, EPISODE), np.zeros(1, SETTINGS)
        self.settings["ranks"], self.settings["piles"] = 10, 4
        self.es["stream"] = np.random.default_rng(seed).integers(2**63, size=n)
        self.seen, self.scratch = np.zeros((n, 1002), np.int64), new_scratch()
        self.obs, self.wins, self.actions = (
            np.zeros((n, TOTAL), np.float32),
            [],
            np.zeros(n, np.int64),
        )

    def reset(self):
        return self.step_wait()[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        n = self.num_envs
        self.masks, rewards, done, won = (
            np.zeros((n, 22), bool),
            np.zeros(n, np.float32),
            np.zeros(n, bool),
            np.zeros(n, bool),
        )
        step(
            self.es,
            self.settings,
            self.actions,
            self.seen,
            self.scratch,
            np.zeros(0, np.int64),
            np.zeros(0, DEAL),
            self.obs,
            self.masks,
            rewards,
            done,
            won,
            np.zeros(40, np.int64),
            np.zeros(40, np.int64),
        )
        self.wins += won[done].tolist()
        return self.obs.take(self.columns, axis=1), rewards, done, [{}] * n

    def env_method(self, name, *args, **kwargs):
        return self.masks

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    close = set_attr = env_is_wrapped = lambda *a, **k: None


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    steps, seed = int(float(sys.argv[1])), int(sys.argv[2])
    for name in sys.argv[3:]:
        env = Env(LAYOUTS[name], seed)
        model = MaskablePPO(
            "MlpPolicy",
            env,
            n_steps=32,
            batch_size=2048,
            n_epochs=2,
            gamma=0.995,
            gae_lambda=0.9,
            learning_rate=lambda left: 2e-3 * left,
            ent_coef=0.005,
            seed=seed,
            policy_kwargs=dict(net_arch=[128, 128], activation_fn=torch.nn.ReLU),
        )
        began = time.time()
        model.learn(steps)
        took = time.time() - began
        test = Env(LAYOUTS[name], 999, n=1000)
        obs, games, wins = test.reset(), np.zeros(1000, int), 0
        while games.min() < 10:
            obs, _, done, _ = test.step(
                model.predict(obs, action_masks=test.masks, deterministic=True)[0]
            )
            games += done
            wins += np.sum(np.array(test.wins, bool) & (games[done] <= 10))
            test.wins.clear()
        print(
            name, len(env.columns), f"seed {seed} {took:.0f}s wins {wins / 10000:.3f}", flush=True
        )
