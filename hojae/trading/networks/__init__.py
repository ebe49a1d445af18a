"""Small networks for rows of numbers, and how they are fitted."""
