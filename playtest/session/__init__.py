"""A project's games, and the driver that plays any of them."""
