"""The stages that reproduce the two papers. Registration does not wait for them."""
