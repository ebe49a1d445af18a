"""Models and corpora as others see them: described by a card, published, and fetched by id."""
