"""What a model is, the learning rules, and the families of models built on them."""
