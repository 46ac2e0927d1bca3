"""The stages that learn from the fleet's own history."""
