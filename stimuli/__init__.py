"""Pictures of the vending machine and its snacks."""
