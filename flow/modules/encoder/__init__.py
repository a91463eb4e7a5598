"""The encoder: packets of UTF-8 in, packets of ids out."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from amaranth.lib import data

from ...golden.document import Document
from ...golden.model import Model
from ...hdl.config import Build, Limits
from ...hdl.packing.store import Store
from ...hdl.pipeline import encoder_sideband, encoder_stages
from ...hdl.stage import Blueprints
from ...hdl.tops import Bus, Packeting, Vocabulary
from ...sim.benches.stimulus import documents_for
from ...sim.expected import expected_items, expected_packet, may_differ
from ...sim.framing import EncoderFraming
from ...sim.items import text_payloads
from ...sim.module import Module, StageVectors
from ...sim.packets import Packet

MORE_DOCUMENTS, TOKENS_IN_ONE = 12, 12


class EncoderModule(Module[Document, Packet]):
    name, suffix, prefix = "encoder", "", ""

    @staticmethod
    def is_in(build: Build) -> bool:
        return build.has_encoder

    def buses(self) -> tuple[Bus, Bus]:
        build = self.build
        ids = Bus(
            "ids",
            build.out_ids,
            has_offsets=build.offsets,
            has_windows=build.windows,
            is_count=build.count_only,
        )
        return Bus("bytes", build.bus_bytes), ids

    def stages(self, vocabulary: Vocabulary, limits: Limits, store: Store) -> Blueprints:
        return encoder_stages(vocabulary.spec, limits, store, self.build)

    def sideband(self, vocabulary: Vocabulary) -> data.StructLayout:
        return encoder_sideband(vocabulary.spec, self.build)

    def packeting(self, vocabulary: Vocabulary) -> Packeting:
        spec = vocabulary.spec
        return Packeting(
            has_pairs=spec.pairs, has_messages=spec.chat is not None, has_windows=self.o.has_windows
        )

    @property
    def framing(self) -> EncoderFraming:
        build = self.build
        return EncoderFraming(in_band=build.in_band, offsets=build.offsets, windows=build.windows)

    def golden(self, vocabulary: Vocabulary) -> Callable[[Document], Packet]:
        return partial(expected_packet, Model(vocabulary.spec), build=self.build)

    def may_differ(self, answer: Packet, vocabulary: Vocabulary) -> bool:
        return may_differ(answer, vocabulary.spec)

    def stimulus(self, vocabulary: Vocabulary, seed: int) -> list[Document]:
        return documents_for(vocabulary.spec, seed, self.build)

    def more_stimulus(self, vocabulary: Vocabulary, seed: int) -> list[Document]:
        rng, tokens = random.Random(seed), sorted(vocabulary.spec.token_bytes().values())
        texts = (b" ".join(rng.choices(tokens, k=TOKENS_IN_ONE)) for _ in range(MORE_DOCUMENTS))
        return list(map(Document, texts))

    def stage_vectors(
        self, vocabulary: Vocabulary, inputs: Sequence[Document], stages: Sequence[str]
    ) -> Iterator[StageVectors]:
        model = Model(vocabulary.spec)
        items = [expected_items(model, document) for document in inputs]
        payloads = [text_payloads(document) for document in inputs]
        for stage in stages:
            outputs = [by_stage[stage] for by_stage in items]
            yield StageVectors(stage, payloads, outputs)
            payloads = outputs
