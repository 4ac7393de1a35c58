"""The env in JAX. Nothing else imports JAX, and differential tests bind this to the engine."""
