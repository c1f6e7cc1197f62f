"""Search looks ahead over the deals that fit a view."""
