"""The stages that turn pieces into ids: BPE, WordPiece and Unigram."""
