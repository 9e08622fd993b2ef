"""One frozen class of settings per stage. `lae21.settings.load` validates them."""
