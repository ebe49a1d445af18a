"""What takes the whole corpus to decide: copies, and lines that a source repeats."""
