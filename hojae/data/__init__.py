"""Readers, Korean text, time, storage and errors: what every stage stands on."""
