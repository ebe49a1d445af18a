"""WordPiece, byte-level BPE and Unigram vocabularies that keep Hangul whole and have no unknown character."""
