"""What a DER should have made, learned from its neighbours, its sensor or its own history."""
