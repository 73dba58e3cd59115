"""One game for all of a user's playbridge processes."""
