"""Part III: what to use on your own data."""
