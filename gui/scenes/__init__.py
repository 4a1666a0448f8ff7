"""The scenes, as the lab shows them."""
