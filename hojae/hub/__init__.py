"""Models as others see them: fetched by id, described by a card."""
