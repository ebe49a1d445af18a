"""From whatever the user has to parcels of raw documents."""
