"""Chaos testing: seeded steps that disturb a model, a verdict after each, and shrinking."""
