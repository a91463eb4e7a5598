"""The software twin of a cache of words: each word of a text is tokenized alone."""

from collections.abc import Iterable
from dataclasses import replace

from .cuts import Seam, cuts_in, pieces_between
from .document import Document
from .model import Model
from .spec import Spec, Template


class ByWords:
    """Gives a text's ids, before truncation, the template and padding.

    Like the hardware, it remembers a word only with its option, and only if its status is 0.
    """

    def __init__(self, spec: Spec, seams: Iterable[Seam]) -> None:
        bare = replace(spec, template=Template(), truncation=None, stride=None, padding=None)
        self._model, self._seams = Model(bare), list(seams)
        self._known: dict[tuple[bytes, bool], list[int]] = {}

    def words_of(self, text: bytes) -> list[bytes]:
        cuts = cuts_in(text, self._seams, has_escapes=self._model.spec.unescapes)
        return pieces_between(text, cuts)

    def whole(self, text: bytes, *, plain_text: bool = False) -> tuple[list[int], int]:
        """The ids and the status, with no cut."""
        tokens, status = self._model.encode(Document(text, plain_text))
        return [token.id for token in tokens], status

    def encode(self, text: bytes, *, plain_text: bool = False) -> tuple[list[int], int]:
        """The same, word by word. If all seams are safe, the two are equal."""
        ids, status = [], 0
        for word in self.words_of(text):
            if (own := self._known.get((word, plain_text))) is None:
                own, own_status = self.whole(word, plain_text=plain_text)
                status |= own_status
                if not own_status:
                    self._known[word, plain_text] = own
            ids += own
        return ids, status
