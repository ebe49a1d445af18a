"""What is done to each document by itself."""
