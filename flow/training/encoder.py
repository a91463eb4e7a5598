"""A small Transformer encoder, which learns a text by masked prediction. It needs PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..defaults import EncoderSize
from ..sim.progress import bar, log
from .merger import Floats, Ints

BYTES = 256
MASKED_SHARE = 0.15
TOKENS_A_STEP = 1024
LEARNING_RATE, AT_WIDTH = 0.004, 64
"""A wider encoder learns more slowly, in proportion."""
MOST_MEASURED = 1 << 18
"""The tokens of the text whose attention is measured."""


def _rotated(vectors: Any) -> Any:
    """Rotary positions. With them, a head soon learns to look at a neighbour."""
    half = vectors.shape[-1] // 2
    angles = torch.outer(torch.arange(vectors.shape[-2]), 1000 ** (-torch.arange(half) / half))
    low, high = vectors[..., :half], vectors[..., half:]
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([low * cos - high * sin, low * sin + high * cos], dim=-1)


class _Layer(nn.Module):
    def __init__(self, size: EncoderSize) -> None:
        super().__init__()
        width, self._heads = size.width, size.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, states: Any, *, measures: bool) -> tuple[Any, Any]:
        """The new states. If it `measures`, also what neighbours pay each other, in a mean head."""
        projected = self.project(states).unflatten(-1, (3, self._heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        queries, keys, between = _rotated(queries), _rotated(keys), None
        if measures:
            weights = (queries * keys.shape[-1] ** -0.5 @ keys.mT).softmax(dim=-1)
            between = (weights.diagonal(1, -2, -1) + weights.diagonal(-1, -2, -1)).mean(dim=1)
            heard = weights @ values
        else:
            heard = functional.scaled_dot_product_attention(queries, keys, values)
        states = states + self.mix(heard.transpose(1, 2).flatten(2))
        return states + self.feed(states), between


class Encoder:
    """An `Attention`. It keeps what it has learnt from one call to the next."""

    def __init__(self, size: EncoderSize, seed: int) -> None:
        self._size = size
        self._rng = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._layers = nn.ModuleList(_Layer(size) for _ in range(size.layers))
            self._embeddings = nn.Parameter(torch.randn(BYTES, size.width))
            self._mask = nn.Parameter(torch.randn(size.width))
        self._norm = nn.LayerNorm(size.width)
        self.losses: list[float] = []
        """At the end of each training, in nats a masked token."""

    def __call__(self, ids: Ints, merges: Sequence[tuple[int, int]]) -> tuple[Ints, Floats]:
        log.info("Training the encoder, after %s merges", f"{len(merges):,}")
        self._add_tokens(merges)
        window = min(self._size.window, len(ids))
        self._train(ids, window)
        log.info("  Its loss is %.2f. Measuring its attention", self.losses[-1])
        return self._measure(ids, window)

    def _add_tokens(self, merges: Sequence[tuple[int, int]]) -> None:
        """A new token starts between its two parts."""
        rows = list(self._embeddings.detach())
        for left, right in merges[len(rows) - BYTES :]:
            rows.append((rows[left] + rows[right]) / 2**0.5)
        self._embeddings = nn.Parameter(torch.stack(rows))

    def _train(self, ids: Ints, window: int) -> None:
        size, rng = self._size, self._rng
        own = [self._embeddings, self._mask, *self._layers.parameters(), *self._norm.parameters()]
        rate = LEARNING_RATE * min(1, AT_WIDTH / size.width)
        optimizer = torch.optim.AdamW(own, lr=rate, betas=(0.9, 0.98))
        # The odds of each token are given, so that all learning is about its neighbours.
        counts = 1 + np.bincount(ids, minlength=len(self._embeddings))
        odds = torch.from_numpy(counts).float().log()
        losses = []
        with bar("training", size.steps, " steps") as progress:
            for step in range(size.steps):
                # Up for a tenth of the steps, and then down.
                done = (step + 0.5) / size.steps
                optimizer.param_groups[0]["lr"] = rate * min(10 * done, (1 - done) / 0.9)
                starts = rng.integers(len(ids) - window + 1, size=-(-TOKENS_A_STEP // window))
                loss = self._loss(torch.from_numpy(ids[starts[:, None] + np.arange(window)]), odds)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(own, 1.0)
                optimizer.step()
                losses.append(loss.item())
                progress.update()
        self.losses.append(float(np.mean(losses[-1 - size.steps // 10 :])))

    def _loss(self, windows: Any, odds: Any) -> Any:
        is_masked = torch.from_numpy(self._rng.random(tuple(windows.shape)) < MASKED_SHARE)
        states = functional.embedding(windows, self._embeddings)
        states = torch.where(is_masked[..., None], self._mask, states)
        for layer in self._layers:
            states, _ = layer(states, measures=False)
        guesses = self._norm(states[is_masked]) @ self._embeddings.T * self._size.width**-0.5
        return functional.cross_entropy(guesses + odds, windows[is_masked])

    def _measure(self, ids: Ints, window: int) -> tuple[Ints, Floats]:
        """Layer n counts n times."""
        starts = range(0, min(len(ids), MOST_MEASURED) - window + 1, window)
        found = []
        with torch.no_grad(), bar("measuring", len(starts), " windows") as progress:
            for start in starts:
                states = self._embeddings[torch.from_numpy(ids[None, start : start + window])]
                total = torch.zeros(window - 1)
                for depth, layer in enumerate(self._layers, 1):
                    states, between = layer(states, measures=True)
                    total += depth * between[0]
                found.append(total.numpy())
                progress.update()
        positions = np.array(starts)[:, None] + np.arange(1, window)
        return positions.ravel(), np.concatenate(found).astype(np.float64)
