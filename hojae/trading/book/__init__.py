"""The order-book study: what the next ticks do, by every model beside the rule that needs no learning."""
